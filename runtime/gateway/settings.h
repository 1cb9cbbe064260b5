/* All that the gateway's process is told. It is a new program image, so that nothing else of the
 * runtime's memory reaches it: no variable, argument or secret of the caller or the workload. */
#pragma once

#include "gateway/endpoint.h"
#include "oci/schema.h"
#include "policy/policy.h"

/* What `update` can change. */
struct gateway_rules {
    string_list allow, allow_private;
};

struct gateway_settings {
    struct gateway_rules rules;
    string_list ingress, credentials;
    const char *proxy;
    uint64_t connections, connection_rate;
    uint64_t generation;             /* how many gateways a restored workload has had before */
    const char *hostname;            /* or NULL */
    const char *hosts, *resolv_conf; /* paths */
    address_list own_addresses;      /* see own_addresses.h */
    bool ingress_on_loopback;        /* for entries with no address */
    int inner, outer, reports, busy, lifeline; /* descriptors */
    int handovers;                             /* to the credential proxy, or -1 */
};

extern const struct schema gateway_rules_schema, gateway_settings_schema;

/* Those that the policy decides. */
struct gateway_settings gateway_settings_of(const struct policy *policy);

#include "gateway/settings.h"

#include <limits.h>

#define A_DESCRIPTOR AN_INTEGER(int, -1, INT_MAX)

// clang-format off
#define THIS struct in6_addr
static const struct schema address = STRUCT(
    FIELD("0", s6_addr32[0], &schema_uint32),
    FIELD("1", s6_addr32[1], &schema_uint32),
    FIELD("2", s6_addr32[2], &schema_uint32),
    FIELD("3", s6_addr32[3], &schema_uint32));
#undef THIS

#define THIS struct gateway_rules
const struct schema gateway_rules_schema = STRUCT(
    FIELD("allow", allow, &schema_strings),
    FIELD("allowPrivate", allow_private, &schema_strings));
#undef THIS

#define THIS struct gateway_settings
const struct schema gateway_settings_schema = STRUCT(
    FIELD("rules", rules, &gateway_rules_schema),
    FIELD("proxy", proxy, &schema_string),
    FIELD("ingress", ingress, &schema_strings),
    FIELD("credentials", credentials, &schema_strings),
    FIELD("handovers", handovers, A_DESCRIPTOR),
    FIELD("connections", connections, &schema_uint64),
    FIELD("connectionRate", connection_rate, &schema_uint64),
    FIELD("generation", generation, &schema_uint64),
    FIELD("hostname", hostname, &schema_string),
    FIELD("hosts", hosts, &schema_string),
    FIELD("resolvConf", resolv_conf, &schema_string),
    FIELD("ownAddresses", own_addresses, LIST_OF(&address)),
    FIELD("ingressOnLoopback", ingress_on_loopback, &schema_bool),
    FIELD("inner", inner, A_DESCRIPTOR),
    FIELD("outer", outer, A_DESCRIPTOR),
    FIELD("reports", reports, A_DESCRIPTOR),
    FIELD("busy", busy, A_DESCRIPTOR),
    FIELD("lifeline", lifeline, A_DESCRIPTOR));
#undef THIS
// clang-format on

struct gateway_settings gateway_settings_of(const struct policy *policy)
{
    return (struct gateway_settings){.rules = {policy->allow, policy->allow_private},
                                     .ingress = policy->ingress,
                                     .credentials = policy->credentials,
                                     .handovers = -1,
                                     .proxy = policy->proxy,
                                     .connections = policy->connections,
                                     .connection_rate = policy->connection_rate};
}

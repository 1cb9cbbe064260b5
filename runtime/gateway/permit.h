/* The gateway's decisions on where a connection may go. */
#pragma once

#include "gateway/endpoint.h"
#include "policy/allow.h"

void permit_set_rules(allow_list rules);
/* From now on, the addresses of the network namespace that we are in count as the host's own. */
int permit_protect_namespace(void);

bool permit_name(const char *name, uint16_t port);
/* Whether an entry spells this name out, so that the workload chose no part of it. */
bool permit_exact_name(const char *name);
/* The index of the entry under which the name's records may be looked up, or -1. Those of a service
 * at an allowed host, such as _http._tcp.HOST, may be. */
int permit_lookup_entry(const char *name);

/* Whether the address is public, and not the host's own. */
bool permit_public(const struct in6_addr *address);
/* Whether an allowed name may lead to the address. */
bool permit_resolved(const struct in6_addr *address, uint16_t port);

/* Whether an address entry covers the destination. */
bool permit_listed(const struct in6_addr *address, uint16_t port);
/* Whether `*` is allowed on the port. */
bool permit_any(uint16_t port);

/* The gateway's decisions on where a connection may go. */
#pragma once

#include "gateway/endpoint.h"
#include "policy/allow.h"

void permit_set_rules(allow_list rules);
/* From now on, the addresses of the network namespace that we are in count as the host's own. */
int permit_protect_namespace(void);

bool permit_name(const char *name, uint16_t port);
/* Whether an allowed name may lead to the address. */
bool permit_resolved(const struct in6_addr *address, uint16_t port);

/* Whether an address entry covers the destination. */
bool permit_listed(const struct in6_addr *address, uint16_t port);
/* Whether `*` is allowed on the port. */
bool permit_any(uint16_t port);

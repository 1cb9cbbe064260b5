/* The gateway's decisions on where a connection may go. */
#pragma once

#include "gateway/settings.h"
#include "policy/allow.h"

/* It keeps them in the arena. */
int permit_set_rules(const struct gateway_rules *rules);
/* Whether these would close something that is open now. */
bool permit_would_narrow(const struct gateway_rules *rules);
/* From now on, the addresses of the network namespace that we are in count as the host's own. */
int permit_protect_namespace(void);

/* The entries of `allow`, and then those of `allow-private`. */
allow_list permit_names(void);
bool permit_name(const char *name, uint16_t port);
/* Whether `allow-private` has it, on any port. */
bool permit_has_private_name(const char *name);
/* Whether an entry spells this name out, so that the workload chose no part of it. */
bool permit_exact_name(const char *name);
/* The index of the entry under which the name's records may be looked up, or -1. Those of a service
 * at an allowed host, such as _http._tcp.HOST, may be. */
int permit_lookup_entry(const char *name);

bool permit_is_own(const struct in6_addr *address);
/* Whether the address is public, and not the host's own. */
bool permit_public(const struct in6_addr *address);

/* In these three, `name` may be NULL. Whether `allow-private` opens the address for it. */
bool permit_private(const char *name, const struct in6_addr *address, uint16_t port);
/* Whether the name, if it is allowed, may lead to the address. */
bool permit_resolved(const char *name, const struct in6_addr *address, uint16_t port);
/* Whether a connection may go to the address, for the name's sake or its own. */
bool permit_destination(const char *name, const struct in6_addr *address, uint16_t port);

/* Whether an address entry covers the destination. */
bool permit_listed(const struct in6_addr *address, uint16_t port);
/* Whether `*` is allowed on the port. */
bool permit_any(uint16_t port);

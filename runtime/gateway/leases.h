/* Which allowed names the workload was given a real address for. A connection to that address is
 * judged as one to those names. The table has a fixed size, and the oldest lease makes room. */
#pragma once

#include "gateway/names.h"

/* The address to answer with: the name's first public IPv4 one, else its stand-in. */
struct in6_addr leases_choose(const struct name *name, const struct resolution *resolution);

/* The name that the address was last given for, or NULL. One allowed on the port comes first. */
struct name *leases_find(const struct in6_addr *address, uint16_t port);
/* Whether the address was given for this name, in any letter case. */
bool leases_include(const struct in6_addr *address, const char *name);

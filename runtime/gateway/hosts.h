/* The engine's hosts file, as it was before the workload ran. */
#pragma once

#include "gateway/resolver.h"

/* A missing file is an empty one. */
int hosts_read(const char *path);

/* False if the name is not listed. */
bool hosts_resolve(const char *name, struct resolution *resolution);
/* The workload finds these addresses without asking us, so they stand for their names. Gives one
 * that is allowed on the port if there is one, and NULL if the address has no name. */
const char *hosts_name_at(const struct in6_addr *address, uint16_t port);

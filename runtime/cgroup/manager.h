/* Calls to systemd's manager, through sd-bus, which is loaded on demand. `user_bus` is the address
 * of a user's manager, or NULL for the system's. Each call has a connection of its own, so that
 * none is open across a fork. */
#pragma once

#include "cgroup/property.h"

/* The path of the cgroup that the manager's slices are in. */
const char *manager_root(const char *user_bus);

/* These two wait until systemd has done it. To stop a unit that is gone is no error. */
int manager_start(const char *user_bus, const char *unit, property_list properties);
int manager_stop(const char *user_bus, const char *unit);

int manager_set(const char *user_bus, const char *unit, property_list properties);
int manager_attach(const char *user_bus, const char *unit, const char *subgroup, pid_t pid);

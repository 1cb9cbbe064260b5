/* Network interfaces of a container. */
#pragma once

#include <sys/types.h>

#include "oci/config.h"

/* Brings up an interface in the caller's namespace. */
int network_bring_up(const char *name);
/* Moves the caller to a new namespace that has loopback, up, and nothing else. */
int network_make(void);

/* Moves linux.netDevices into the namespace of a process, with their lasting global addresses. */
int network_move_devices(const struct oci_config *config, pid_t pid);

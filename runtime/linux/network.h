/* Network interfaces of a container. */
#pragma once

#include <sys/types.h>

#include "oci/config.h"

/* Brings up an interface in the caller's namespace. */
int network_bring_up(const char *name);

/* A network namespace takes longer to make than any other part of a container, so a child makes
 * them while the runtime does the rest. They belong to the runtime's user namespace. It is no
 * thread, since the runtime forks meanwhile. */
struct netns_prefetch {
    pid_t maker; /* 0 if there is none */
    int socket;
};

void netns_prefetch_start(struct netns_prefetch *prefetch, size_t count);
/* Only for the process that called netns_prefetch_start. */
void netns_prefetch_close(struct netns_prefetch *prefetch);

/* Moves the caller to a new namespace that has loopback, up, and nothing else: a prefetched one,
 * if any is left. */
int network_make(const struct netns_prefetch *prefetch);

/* Moves linux.netDevices into the namespace of a process, with their lasting global addresses. */
int network_move_devices(const struct oci_config *config, pid_t pid);

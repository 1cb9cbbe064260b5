/* Starting the keeper, from a process that is in the container's namespaces and cgroup. */
#pragma once

#include <sys/types.h>

#include "supervisor/keeper_protocol.h"

/* Splits the caller in two, like fork. The child is the workload-to-be. Until it unshares CLONE_FS
 * the two have one root, so that the keeper follows it into the container's. */
pid_t keeper_fork(void);

/* In the parent: becomes the keeper. Returns only on failure, with all closed but `errors`. */
int keeper_become(struct keeper_pipes pipes, pid_t workload, int errors);

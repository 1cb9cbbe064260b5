/* What a sandbox has added to its places. This can take long and keeps what it allocates, so it is
 * for a process of its own. */
#pragma once

#include "cgroup/cgroup.h"
#include "supervisor/disk/writable_mounts.h"

enum { DISK_DEPTH_LIMIT = 512 };

/* `baseline` is a file in which the first call notes the sizes of the files that were there before,
 * for later ones. Counting stops once past `limit`. A tree that it cannot measure is an error. */
int disk_measure(const struct writable_mounts *mounts, const struct cgroup *cgroup, int baseline,
                 uint64_t limit, uint64_t *added);

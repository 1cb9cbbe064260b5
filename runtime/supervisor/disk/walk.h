/* Adds up the files on a sandbox's writable mounts, and the deleted ones that its processes hold.
 * This can take long and keeps what it allocates, so it is for a process of its own. */
#pragma once

#include "cgroup/cgroup.h"
#include "supervisor/disk/writable_mounts.h"

enum { DISK_DEPTH_LIMIT = 512 };

/* In bytes. */
struct file_sizes {
    int64_t all;
    int64_t changed; /* of the files that were made or changed since the start */
};

struct walk_result {
    struct file_sizes shared, volumes;
    int64_t new_remote; /* of the files made on a MOUNT_REMOTE, which are among `shared` */
    /* A process may hold deleted files whose size we cannot learn: they are in flight in a socket,
     * or only mapped and we are not root. */
    bool holds_unseen;
};

/* A tree that it cannot measure is an error. */
int walk_mounts(const struct writable_mounts *mounts, pid_list processes,
                struct walk_result *result);

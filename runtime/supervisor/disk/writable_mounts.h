/* The places where a sandbox can write, and a cheap sign that they may have grown. */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include "base/list.h"
#include "oci/config.h"

/* What a file costs at least, so that empty ones are not free. */
enum { DISK_BYTES_PER_FILE = 4096, DISK_MOUNT_LIMIT = 1024 };

struct writable_mount {
    int fd;         /* O_PATH: a folder, or a file that is mounted by itself */
    uint64_t mount; /* the id of the sandbox's mount of it */
    uint64_t device;
    bool polled;               /* the first place on its file system, which is a local one */
    uint64_t first_used, used; /* of that file system, at the start and at the last look */
    optional_uint first_size;  /* of a single file */
};

struct writable_mounts {
    struct writable_mount *items; /* not in the arena */
    size_t count;
    int64_t since; /* a file changed before this time was not changed by the sandbox */
};

/* Those that are sampled, so not the space whose own size is `limit`. */
int writable_mounts_find(pid_t keeper, const struct oci_config *config, uint64_t limit,
                         struct writable_mounts *writable);
void writable_mounts_close(struct writable_mounts *writable);

/* By how much their file systems have grown since the last call, whoever wrote. */
uint64_t writable_mounts_growth(struct writable_mounts *writable);
/* The bytes in use on a file system. */
uint64_t filesystem_used(int fd);

/* Scratch space or an ephemeral root, which the kernel holds to `limit`. */
struct exact_space {
    uint64_t used;
    bool full;
};

struct exact_space exact_space_of(pid_t keeper, uint64_t limit);

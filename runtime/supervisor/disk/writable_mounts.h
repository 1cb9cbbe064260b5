/* The mounts that a sandbox can write to, and the size of their file systems. */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include "base/volume.h"
#include "oci/config.h"

/* What a file costs at least, so that empty ones are not free. */
enum { DISK_BYTES_PER_FILE = 4096, DISK_MOUNT_LIMIT = 1024 };

enum mount_kind {
    MOUNT_SHARED,  /* others may write to its file system, so only a walk tells our part */
    MOUNT_REMOTE,  /* the same, and never asked for its size: statfs can hang on NFS and FUSE */
    MOUNT_VOLUMES, /* a BACKING_FOLDER, all of whose files count, or an overlay on it */
    MOUNT_TMPFS,   /* made for this sandbox alone, so statfs tells all */
};

struct writable_mount {
    enum mount_kind kind;
    int fd;             /* the folder or single file to walk, or -1 if another entry leads to it */
    uint64_t id;        /* of the sandbox's mount */
    dev_t device;       /* of `fd` */
    dev_t mount_device; /* of the sandbox's mount, which differs for an overlay */
    bool polled;        /* the first entry on its file system, unless that is remote */
    int64_t at_start;   /* what a MOUNT_TMPFS held */
};

struct writable_mounts {
    struct writable_mount *items; /* not in the arena */
    size_t count;
    int64_t since; /* a file changed before this time was not changed by the sandbox */
    bool unpolled; /* some space can be in use although no file system is seen to grow */
};

/* `backing` is the top of the volumes' backing, or -1. Volumes whose size the kernel enforces are
 * left out. */
int writable_mounts_find(pid_t keeper, const struct oci_config *config, volume_list volumes,
                         int backing, struct writable_mounts *writable);
void writable_mounts_close(struct writable_mounts *writable);

struct space {
    int64_t bytes, files;
};

/* What is in use on the file systems that need a walk, whoever wrote it. */
struct space writable_mounts_shared(const struct writable_mounts *writable);
/* What the sandbox has added to each MOUNT_TMPFS. */
int64_t writable_mounts_tmpfs(const struct writable_mounts *writable);

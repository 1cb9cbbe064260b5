/* A volume is writable space of the runtime's own making. The plan lists a sandbox's volumes, so
 * that no code has to recognise them by their looks. Each is a folder in one shared backing, whose
 * size therefore bounds them all together. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"

enum volume_kind {
    VOLUME_SCRATCH, /* at /tmp over a read-only root, and at /var/tmp and HOME */
    VOLUME_ROOT,    /* the private layer of an ephemeral root */
    VOLUME_FRAME,   /* holds the mount points of a read-only root whose folder must not change */
    VOLUME_OVERLAY, /* the private layer of a read-only bind, under an ephemeral root */
    VOLUME_DRAFT,   /* the same for a workspace, but it outlives the sandbox */
};

enum volume_backing {
    BACKING_TMPFS,
    BACKING_EXT4,   /* on a loop device */
    BACKING_FOLDER, /* of the host's, so the kernel does not enforce the size */
};

/* The names of a draft's volumes, in the order of volume_request.drafted. */
#define VOLUME_DRAFT_FILES "draft"
#define VOLUME_DRAFT_GIT "draft-git"
/* After a volume's name: the folder that overlayfs needs beside it. */
#define VOLUME_WORK_SUFFIX ".work"

struct volume {
    uint32_t kind;
    const char *name;        /* of its folder in the backing */
    const char *mount_point; /* in the sandbox */
    const char *lower;       /* the host's folder that shows through it, or NULL */
    bool lasting;            /* a later sandbox mounts it again */

    /* These describe the backing, so they are the same in all of a sandbox's volumes. */
    bool on_disk;      /* as wanted: a tmpfs would not last, or would not fit in `memory` */
    uint32_t backing;  /* as backing_open could make it */
    uint64_t size;     /* bytes, or UINT64_MAX for no limit */
    const char *store; /* the host's folder that holds it, or NULL */
};

typedef LIST(struct volume) volume_list;

/* The first of that kind, or NULL. */
static inline const struct volume *volume_find(volume_list volumes, enum volume_kind kind)
{
    FOR_EACH(volume, volumes)
        if (volume->kind == kind)
            return volume;
    return NULL;
}

/* Whether their backing stays in its store when the sandbox has gone. */
static inline bool volumes_last(volume_list volumes)
{
    FOR_EACH(volume, volumes)
        if (volume->lasting)
            return true;
    return false;
}

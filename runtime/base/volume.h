/* A volume is writable space of the runtime's own making, whose size the kernel enforces. The plan
 * lists a sandbox's volumes, so that no code has to recognise them by their looks. */
#pragma once

#include <stdint.h>

#include "base/list.h"

enum volume_kind {
    VOLUME_SCRATCH, /* at /tmp over a read-only root. /var/tmp and HOME share its backing */
    VOLUME_ROOT,    /* the private layer of an ephemeral root */
};

enum volume_backing { BACKING_TMPFS };

struct volume {
    uint32_t kind, backing;
    const char *mount_point; /* in the sandbox */
    const char *lower;       /* the host's folder that shows through it, or NULL */
    uint64_t size;           /* bytes, or UINT64_MAX for no limit */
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

/* A persistent sandbox's folder in the data folder's `sandboxes`, from `try --persist` to `delete`:
 *
 *   sandbox.json  what it is, without which the folder is rubbish
 *   start/        a snapshot with no layer: its config and its root's frame
 *   files         the backing of its volumes, unless that is in its draft
 *   memory/       CRIU's images, while it sleeps
 *   lost          why its processes will not come back, from each start until it sleeps with none
 *   ended         the execs that were running when it went to sleep, until it wakes
 *   secrets       those that its commands were given, which stay hidden
 *   lock, use     held to wake it or put it to sleep, and by each command that uses it */
#pragma once

#include "container/container.h"

#define PERSIST_START "start"
#define PERSIST_MEMORY "memory"
#define PERSIST_LOST "lost"
#define PERSIST_ENDED "ended"
#define PERSIST_LOCK "lock"
#define PERSIST_USE "use"

struct persistent {
    uint32_t version;
    const char *id, *created, *state_root, *records;
    const char *rootfs; /* by which `images rm` knows that its image is in use */
    struct json *policy;
};

/* ENOENT if there is no such sandbox. */
int persistent_load(const char *folder, struct persistent *persistent);
/* Notes the running container's policy and places, and flushes them to the disk. */
int persistent_save(const struct container *container);
int persistent_write(const char *path, const struct persistent *persistent);

/* Opens PERSIST_LOCK or PERSIST_USE, with flock's operation. */
int persistent_lock(const char *folder, const char *name, int operation);
int persistent_note_loss(const char *folder, const char *reason);
/* sandbox.json goes first. */
int persistent_remove(const char *folder);

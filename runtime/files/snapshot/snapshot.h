/* Snapshots of sandboxes that have an ephemeral root and belong to no engine. */
#pragma once

#include "container/detached.h"

/* A sandbox's own locks and loopback connections are part of its state. The log goes to `folder`,
 * since a snapshot never changes. */
#define SNAPSHOT_CRIU(folder) \
    ((struct criu_settings){.work = (folder), .tcp_established = true, .file_locks = true})

/* Saves a container, which lives on whatever happens to the caller. */
int snapshot_take(const struct runtime *runtime, const char *id, const char *store,
                  const char *name, bool files_only);

/* Saves all but the volumes, for a persistent sandbox to wake from. */
int snapshot_take_frame(const struct container *container, const char *store, const char *name);

struct snapshot_restore_options {
    const char *store, *name, *id;
    struct detached_files files;
    struct launch_options launch;
    int (*keep_persistent)(void *container); /* for a rollback of one, when it is ready */
    bool frame_only;                         /* it is from snapshot_take_frame */
};

/* Both check the snapshot before they change anything, and leave the sandbox running. */
int snapshot_fork(const struct runtime *runtime, const struct snapshot_restore_options *options);
int snapshot_roll_back(const struct runtime *runtime,
                       const struct snapshot_restore_options *options);

/* Takes the lock and loads the config. Refuses a container that snapshots don't apply to. */
int snapshot_open_container(const struct runtime *runtime, const char *id,
                            struct container *container);

/* A new container from a snapshot's config, policy, files and memory: the steps that `fork`,
 * `rollback` and the wake of a persistent sandbox share. */
#pragma once

#include "checkpoint/checkpoint.h"
#include "files/snapshot/snapshot.h"
#include "files/snapshot/store.h"

struct restore {
    struct runtime runtime;
    const struct snapshot_restore_options *options;
    struct snapshot snapshot;
    struct oci_config config; /* as it is stored */
    struct restore_options memory;
    struct run_options run;
    const char *cgroups_path;
    int stdio[3];
};

/* Sets one up, calls `how`, and closes what was opened. */
int restore_with(const struct runtime *runtime, const struct snapshot_restore_options *options,
                 int (*how)(struct restore *));

/* Opens and checks the snapshot, and fills in `run`. Changes nothing. */
int restore_open(struct restore *restore);
/* Has `run` bring back the processes in that folder of CRIU's images. */
int restore_use_memory(struct restore *restore, int folder, const char *name);
/* On a container just claimed, which is left running or else discarded. */
int restore_start(struct restore *restore, struct container *container);

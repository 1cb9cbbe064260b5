/* Where the sandbox has an engine, the launched process describes the workload in a file, and then
 * executes the engine's launcher in the workload's place. */
#pragma once

#include "backend/backend.h"
#include "backend/isolation.h"
#include "engine/job.h"
#include "linux/seccomp.h"

struct engine_launch {
    const struct isolation *isolation; /* NULL for a container */
    struct engine_job job;
    struct oci_process launcher;
    struct capability_sets capabilities; /* the launcher's */
    struct seccomp_program own_filter, config_filter;
    int root;                      /* the engine's, while we are in the sandbox's */
    int job_file, reports, socket; /* for the launcher */
};

#define ENGINE_LAUNCH_EMPTY .root = -1, .job_file = -1, .reports = -1, .socket = -1

struct init;

/* In the runtime, once the rest of `init` is filled in. It does nothing for a container. */
int engine_describe(const struct launch *launch, struct init *init);

/* In the sandbox's root. `find` runs in a child, becomes the workload's user and finds its program.
 * Afterwards we are in the engine's root, and `init` describes the launcher. */
int engine_take_over(struct init *init, const char *(*find)(struct init *init));

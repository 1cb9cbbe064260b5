/* What the engine of an isolation needs of the sandbox that it runs in. See backend/isolation.h. */
#pragma once

#include "oci/schema.h"

struct engine_needs {
    /* A path in the engine's root, to the host's file, folder or device that is bound there. It is
     * not stored. */
    string_map files;
    string_map settings; /* for the launcher, as engine_job.settings */
    /* Of the sandbox's main launcher, which then is root unless `single_user`. With none it is the
     * workload's user, and has the workload's capabilities unless there is a guest. */
    string_list capabilities;
    bool makes_namespaces; /* so it cannot run under a seccomp filter or a security label */
    bool single_user;      /* it acts as the workload's user, so no exec can have another */
    uint64_t extra_memory; /* bytes that the cgroup gets above `memory` */
    /* The cgroup's limit is the first, plus the second for each of `pids`. */
    uint64_t extra_tasks, tasks_per_pid;
    /* `plan` leaves these two to isolation_apply. Without a network, a guest has only a loopback.
     */
    bool has_guest, has_network;
};

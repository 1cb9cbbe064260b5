/* The launched process: init.c takes it into the container, and workload.c on to its program. */
#pragma once

#include "backend/backend.h"
#include "backend/native/engine.h"
#include "backend/native/messages.h"
#include "linux/seccomp.h"

/* All that the process knows. The launcher fills it in before the clone, and has no use for it
 * afterwards. */
struct init {
    enum launch_kind kind;
    const struct oci_config *config;
    struct oci_process *process;
    const struct plan *plan;
    const struct rdt *rdt;
    struct json *oci_state;
    const char *keyring, *chroot; /* each may be NULL */
    struct rootfs *rootfs;        /* to build, for LAUNCH_CREATE */
    struct capability_sets capabilities;
    struct seccomp_program own_filter, config_filter;
    struct engine_launch engine;
    bool without_command, home_in_tmp, isolates_keeper, waits_for_hooks;

    uint32_t made; /* the CLONE_NEW flags that it was cloned with */
    struct namespaces namespaces;
    struct netns_prefetch networks;
    struct cgroup_entry entry;
    struct keeper_pipes keeper;
    int stdio[3], extra_fds;
    int inner, proc, channel, start_fifo, report_fifo;
};

_Noreturn void init_main(struct init *init);

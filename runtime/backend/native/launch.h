/* Launching a process in a container, for `create` and `exec` alike. launch.c is the runtime's
 * side, and init.c the process's. */
#pragma once

#include "backend/native/channel.h"
#include "container/container.h"
#include "linux/credentials.h"
#include "linux/namespaces.h"
#include "linux/network.h"
#include "linux/rootfs/rootfs.h"
#include "linux/seccomp.h"
#include "supervisor/spawn.h"

/* What the command line says. */
struct launch_options {
    const char *console_socket, *pidfd_socket, *pid_file;
    int extra_fds; /* passed on from 3 up */
    bool detach;
    enum output_reader reader;
};

/* What a command that stays in the foreground waits for. */
struct launched {
    pid_t pid;
    int console; /* the terminal's master, or -1 */
    struct supervisor_link supervisor;
};

struct launch {
    /* The caller fills in these, over LAUNCH_EMPTY. */
    struct container *container;
    const struct launch_options *options;
    const struct policy *policy;
    const struct plan *plan;
    struct oci_process *process;
    const struct cgroup *cgroup;
    struct namespaces namespaces;
    int inner; /* an inner network namespace to join, or -1 */
    struct netns_prefetch networks;
    struct cgroup_entry entry;
    struct rootfs *rootfs; /* NULL for an exec */
    int start_fifo, report_fifo;

    int proc, channel;
    uint32_t heard; /* a bit for each kind of message so far */
    int outer;      /* the keeper's network namespace, once it has told us */
    struct capability_sets capabilities;
    struct seccomp_program own_filter, config_filter;
    struct launched launched;
};

#define LAUNCH_EMPTY \
    .inner = -1, .start_fifo = -1, .report_fifo = -1, .proc = -1, .channel = -1, .outer = -1, \
    .launched = {.console = -1, .supervisor = {.keeper = {-1, -1}, .stdio = {-1, -1, -1}}}

/* The steps, in order. */

/* Checks all that can be checked, and changes nothing. */
int launch_check(struct launch *launch);
/* Spawns the supervisor if the plan has one. The job needs only what the launch doesn't say. */
int launch_supervisor(struct launch *launch, struct supervisor_job job);
/* Starts the process, and returns once it has its final pid. */
int launch_spawn(struct launch *launch);
int launch_proceed(const struct launch *launch);
/* Serves the process's requests until it sends that message. */
int launch_serve(struct launch *launch, enum channel_kind until);
/* From CHANNEL_READY: hands over to the supervisor and the engine, and lets the process go on. */
int launch_finish(struct launch *launch);

/* Parts of those steps, for a launch whose processes CRIU makes. */
void launch_close_given(struct launch *launch);
int launch_inform_engine(struct launch *launch);

/* After a failure: ends what was started, and keeps the error. */
void launch_abort(struct launch *launch);

/* The process's side. It was cloned with the CLONE_NEW flags in `made`. */
_Noreturn void init_main(struct launch *launch, uint32_t made);
/* Whether the keeper is in the inner network namespace too. */
bool init_keeper_is_isolated(const struct launch *launch);
/* Whether the process waits at CHANNEL_MOUNTED. */
bool init_waits_when_mounted(const struct launch *launch);

/* A back end makes a sandbox's processes: natively, or from a checkpoint. The lifecycle's verbs
 * describe the launch, and the back end calls them back at the points where they have work. */
#pragma once

#include "linux/credentials.h"
#include "linux/namespaces.h"
#include "linux/network.h"
#include "linux/rdt.h"
#include "linux/rootfs/rootfs.h"
#include "supervisor/spawn.h"

/* In the state folder. The first process waits to read a byte from the first, which exists until
 * the start, and reports a failure on the second. */
#define START_FIFO "start"
#define REPORT_FIFO "report"

enum launch_kind { LAUNCH_CREATE, LAUNCH_EXEC };

/* The program of `try --idle`, which has none. As a part of the config, it survives a snapshot. */
#define NO_COMMAND "(no command)"

/* What the command line says. */
struct launch_options {
    const char *console_socket, *pidfd_socket, *pid_file;
    int extra_fds; /* passed on from 3 up */
    bool detach;
    bool without_command; /* the keeper alone holds the sandbox open, for execs */
    enum output_reader reader;
};

/* What a command that stays in the foreground waits for. */
struct launched {
    pid_t pid;
    int console; /* the terminal's master, or -1 */
    struct supervisor_link supervisor;
};

/* For LAUNCH_CREATE. Each is called at most once, and its failure ends the launch. */
struct launch_events {
    int (*spawned)(void *context);            /* launched.pid is final */
    int (*network)(void *context, int outer); /* a supervised sandbox has its network namespace */
    int (*mounted)(void *context);            /* between the mounts and the pivot */
    int (*ready)(void *context); /* all is built, and no process has run the workload's code */
    void *context;
};

/* The runtime's side of a launch. The caller fills it in over LAUNCH_EMPTY. */
struct launch {
    enum launch_kind kind;
    const char *id, *state_path, *seccomp_cache;
    int state_dir;
    struct json *oci_state; /* for hooks and the seccomp listener; the back end sets the pid */
    const struct launch_options *options;
    const struct policy *policy;
    const struct plan *plan;
    const struct oci_config *config;
    struct oci_process *process;
    const struct cgroup *cgroup;
    const struct rdt *rdt;
    bool own_keyring;
    bool home_in_tmp; /* a HOME that cannot be written becomes /tmp */
    struct namespaces namespaces;
    int inner; /* an inner network namespace to join, or -1 */

    /* For LAUNCH_CREATE. */
    struct launch_events events;
    struct rootfs *rootfs;
    struct netns_prefetch networks;
    int start_fifo, report_fifo;

    /* For LAUNCH_EXEC. */
    const char *exec_id;
    const char *chroot;   /* the root of a container that has no mount namespace, or NULL */
    bool cgroup_exists;   /* so it is only entered */
    pid_t cgroup_standby; /* whose cgroup to take if that one cannot hold processes, or 0 */

    /* The steps below fill in these. */
    int proc;
    struct capability_sets capabilities;
    struct launched launched;
    bool aborted;
};

#define LAUNCH_EMPTY \
    .inner = -1, .start_fifo = -1, .report_fifo = -1, .proc = -1, \
    .launched = {.console = -1, .supervisor = {.keeper = {-1, -1}, .stdio = {-1, -1, -1}}}

struct backend {
    /* Makes the cgroup and the processes, and returns once the supervisor and the engine have them.
     * An exec's command runs by then. */
    int (*spawn)(const struct backend *backend, struct launch *launch);
    /* Lets a created container's command run. */
    int (*start)(int state_dir);
    bool starts_running; /* so `start` is never called */
};

extern const struct backend native_backend;

/* The caller's steps, in order, before `spawn`. */

/* Checks all that can be checked, and changes nothing. */
int launch_check(struct launch *launch);
/* Spawns the supervisor if the plan has one. The job needs only what the launch doesn't say. */
int launch_supervisor(struct launch *launch, struct supervisor_job job);
/* After a failure: ends what was started, and keeps the error. A second call does nothing. */
void launch_abort(struct launch *launch);

/* What every back end does. */

/* Whether the keeper is in the inner network namespace too. */
bool launch_isolates_keeper(const struct launch *launch);
/* Closes our ends of what the new process has been given. */
void launch_close_given(struct launch *launch);
/* Passes on the outer network namespace of a supervised sandbox. */
int launch_give_network(const struct launch *launch, int outer);
/* Passes on a terminal's master, which it may take. */
int launch_give_terminal(struct launch *launch, int *master);
int launch_give_listener(const struct launch *launch, int listener);
/* Puts the supervisor in charge, if there is one. */
int launch_hand_over(struct launch *launch);
/* Serves --console-socket, --pidfd-socket and --pid-file. */
int launch_inform_engine(struct launch *launch);

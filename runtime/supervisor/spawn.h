/* The runtime's side of a supervisor: spawn it before the sandbox exists, then hand the sandbox
 * over. The supervisor stays outside the sandbox and its limits, and outlives the command. */
#pragma once

#include "cgroup/cgroup.h"
#include "stream/streams.h"
#include "supervisor/budget.h"
#include "supervisor/control.h"
#include "supervisor/keeper_protocol.h"
#include "supervisor/record.h"

/* What is supervised: a container's main command, or one exec. */
struct supervisor_job {
    const char *id, *records;
    const char *created;    /* as in the state: it tells sandboxes with one id apart */
    const char *state_file; /* contains `created` for as long as the sandbox exists */
    enum output_reader reader;
    int state_dir;
    const struct policy *policy;
    const struct plan *plan;
    const struct oci_config *config;
    const struct oci_process *process;
    const struct cgroup *cgroup;           /* the command's own */
    const struct cgroup *container_cgroup; /* the same, but for an exec */
    bool is_exec;
    const char *exec_id;               /* which names its cgroup too */
    const char *notice;                /* to give at the start, or NULL */
    bool has_sleeper;                  /* which acts on `timeout`, so ours is only a backstop */
    bool ends_with_runtime;            /* a foreground exec, whose caller may be killed */
    struct process_id main_supervisor; /* for an exec */
    bool first_in_network;             /* so the namespace's gateway is this one's to run */
    bool is_try;                       /* so `ingress` listens on loopback */
    bool starts_at_once; /* a fresh `try`: no engine changes its network between create and start */
    struct json *cell, *warnings; /* of a cell, for its record; else NULL */
    struct budget budget;         /* by the sandbox that this one continues */
};

struct supervisor_link {
    struct process_id id;
    int socket;
    struct keeper_pipes keeper; /* the keeper's ends */
    int stdio[3];               /* the workload's; -1 keeps the caller's own */
};

void keeper_pipes_close(struct keeper_pipes *pipes);

int supervisor_spawn(const struct supervisor_job *job, struct supervisor_link *link);

/* Passes a descriptor with one of the CONTROL_SET_ kinds. */
int supervisor_give(const struct supervisor_link *link, enum control_kind kind, int fd);
/* Returns once the keeper is ready and the supervisor in charge. An exec's clock starts here. With
 * a terminal, `console` gets the engine's end of it. */
int supervisor_hand_over(const struct supervisor_link *link, pid_t keeper, int *console);

/* After a failure to start, which it records with the current error. */
void supervisor_abandon(struct supervisor_link *link);
/* Returns once it has cleaned up after a command whose keeper has exited. The result is the
 * command's exit code where the keeper could not give it, and otherwise -1. */
int supervisor_await_cleanup(struct supervisor_link *link);

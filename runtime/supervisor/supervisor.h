/* The supervisor process, as its own files see it. It holds the engine's stdio and all authority
 * over one command: its output, its deadline, and its end. */
#pragma once

#include "base/error.h"
#include "supervisor/credentials.h"
#include "supervisor/disk/watch.h"
#include "supervisor/engine.h"
#include "supervisor/idle.h"
#include "supervisor/keeper_protocol.h"
#include "supervisor/layer.h"
#include "supervisor/limits.h"
#include "supervisor/network.h"
#include "supervisor/record.h"
#include "supervisor/spawn.h"
#include "supervisor/throttle.h"
#include "supervisor/traps/traps.h"
#include "supervisor/violations.h"

/* In order. Only stop.c and ending.c move from one to the next, once the command has started. */
enum phase {
    PHASE_CREATED,
    PHASE_RUNNING,
    PHASE_KILLING,   /* we wait for the keeper to report the kill */
    PHASE_DRAINING,  /* the workload has ended; we read what it left */
    PHASE_FLUSHING,  /* we wait for the engine to read it */
    PHASE_RELEASING, /* we wait for an exec's keeper to exit */
    PHASE_LINGERING, /* we discard what a finished exec's children write */
    PHASE_DONE,
};

enum end_reason {
    END_EXITED,
    END_SIGNALED,
    END_TIMEOUT,
    END_MEMORY,
    END_OUTPUT,
    END_DISK,
    END_START_FAILED,
    END_CHECKPOINTED,
    END_SUSPENDED,
};

struct supervisor {
    struct supervisor_job job;
    struct policy policy; /* what job.policy points to, which `update` changes */
    const char *socket_name;
    enum phase phase;
    struct loop loop;
    struct streams streams;
    struct redact_client *redactor;
    struct throttle throttle;
    struct held_layer layer;
    struct held_gateway gateway;
    struct held_proxy proxy;
    struct event runtime, requests, keeper_report, keeper_exit, deadline, patience, hold;

    pid_t keeper;
    int keeper_pidfd, keeper_orders;
    int outer, inner, users; /* the container's namespaces, or -1 */

    int64_t started, paused_since, paused_for; /* monotonic; `paused_since` is 0 while it runs */

    struct limit_watch limits;
    struct engine_watch engine;
    struct disk_watch disk;
    struct idle_watch idle;
    struct trap_watch traps;
    struct violations violations;
    struct open_record record;

    bool keeper_killed;     /* by another than us */
    bool spares_execs;      /* their keepers, which are about to exit by themselves */
    bool ends_with_sandbox; /* an exec that the sandbox's limit stopped, not its own */
    bool stopped;           /* by us, for `reason` */
    enum end_reason reason;
    struct keeper_message ending; /* how the workload ended */
    int64_t stopped_at, ended_at;
};

_Noreturn void supervisor_main(const struct supervisor_job *job, int runtime_socket,
                               struct keeper_pipes keeper, const int pipes[3]);

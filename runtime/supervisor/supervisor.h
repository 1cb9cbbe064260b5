/* The supervisor process, as its own files see it. It holds the engine's stdio and all authority
 * over one command: its output, its deadline, and its end. */
#pragma once

#include "base/error.h"
#include "supervisor/keeper_protocol.h"
#include "supervisor/layer.h"
#include "supervisor/network.h"
#include "supervisor/spawn.h"
#include "supervisor/watch.h"

/* In order. Only ending.c moves from one to the next, once the command has started. */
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
};

struct supervisor {
    struct supervisor_job job;
    const char *socket_name;
    enum phase phase;
    struct loop loop;
    struct streams streams;
    struct held_layer layer;
    struct held_gateway gateway;
    struct event runtime, requests, keeper_report, keeper_exit, deadline, patience, hold;

    pid_t keeper;
    int keeper_pidfd, keeper_orders;
    int outer, inner, users; /* the container's namespaces, or -1 */

    int64_t started, paused_since, paused_for; /* monotonic; `paused_since` is 0 while it runs */

    struct limit_watch limits;
    struct disk_watch disk;
    struct violations violations;
    struct account account;

    bool keeper_killed; /* by another than us */
    bool stopped;       /* by us, for `reason` */
    enum end_reason reason;
    struct keeper_message ending; /* how the workload ended */
    int64_t stopped_at, ended_at;
};

_Noreturn void supervisor_main(const struct supervisor_job *job, int runtime_socket,
                               struct keeper_pipes keeper, const int pipes[3]);

/* Tells the command of an intervention, in one line. */
void supervisor_notice(struct supervisor *supervisor, const char *format, ...) PRINTF_LIKE(2);

/* requests.c */
void requests_listen(struct supervisor *supervisor, int socket);
/* Takes those that wait, so that a command which ends at a refusal still hears of it. */
void requests_catch_up(struct supervisor *supervisor);

/* deadline.c: the clock runs from the start, except while the container is paused. */
void deadline_watch(struct supervisor *supervisor);
void deadline_start(struct supervisor *supervisor);
void deadline_pause(struct supervisor *supervisor, bool paused);
int64_t deadline_used(const struct supervisor *supervisor);
void deadline_explain(struct supervisor *supervisor);

/* limits.c. To conclude is to take the last sample, which may change the reason to `memory`. */
void limits_watch(struct supervisor *supervisor);
int limits_start(struct supervisor *supervisor);
void limits_conclude(struct supervisor *supervisor);

/* disk.c. A sample is told whether the sandbox ran since the last one, and whether much. It returns
 * the time until the next. */
void disk_watch(struct supervisor *supervisor);
int disk_start(struct supervisor *supervisor);
int64_t disk_interval(const struct supervisor *supervisor);
int64_t disk_sample(struct supervisor *supervisor, bool ran, bool busy);
void disk_stop(struct supervisor *supervisor);

/* overflow.c */
void overflow_watch(struct supervisor *supervisor);
void overflow_explain(struct supervisor *supervisor);

/* violations.c. `text` is the notice, and names the key. One that another supervisor has reported
 * is only heard: told and counted, but not logged again. */
void violation_report(struct supervisor *supervisor, const char *key, const char *detail,
                      uint64_t count, const char *text);
void violation_hear(struct supervisor *supervisor, const char *key, const char *detail,
                    const char *text);
/* "KEY=VALUE" */
const char *violation_setting(const struct supervisor *supervisor, const char *key);
struct json *violations_describe(const struct supervisor *supervisor);

/* account.c */
int account_open(struct supervisor *supervisor);
void account_start(struct supervisor *supervisor);
void account_close(struct supervisor *supervisor, int exit_code);
/* For the audit log. Any text of the workload's goes through account_redact. */
struct json *account_entry(const struct supervisor *supervisor, const char *event);
const char *account_redact(const struct supervisor *supervisor, const char *text);
void account_audit(const struct supervisor *supervisor, const struct json *entry);

/* ending.c */
void ending_watch(struct supervisor *supervisor, struct keeper_pipes keeper);
void keeper_order(const struct supervisor *supervisor, enum keeper_kind kind, int value);
/* Kills every process of the command. The first reason stands. */
void supervisor_stop(struct supervisor *supervisor, enum end_reason reason);
/* Ends the command without a kill. */
void supervisor_give_up_to_criu(struct supervisor *supervisor);
/* Goes through each phase that is complete. */
void ending_advance(struct supervisor *supervisor);

/* Starts the clock, and all else that must be there before the workload runs. */
int supervisor_start(struct supervisor *supervisor);

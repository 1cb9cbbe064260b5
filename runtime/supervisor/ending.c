/* How a command ends. The engine stops reading soon after the keeper exits, so the keeper is let go
 * only when all output is written. Every wait here has a bound. */
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "supervisor/deadline.h"
#include "supervisor/ending.h"
#include "supervisor/network_attempts.h"
#include "supervisor/overflow.h"
#include "supervisor/redaction.h"
#include "supervisor/requests.h"
#include "supervisor/stop.h"
#include "supervisor/supervisor.h"

enum { DEADLINE_EXIT_CODE = 124 };

/* For a reader that takes nothing, and for any reader once the command was stopped. */
#define READER_PATIENCE (10 * SECOND)
#define STOPPED_READER_PATIENCE (2 * SECOND)
/* See pod_log_wait. */
#define POD_LOG_TIME (500 * MILLISECOND)
#define POD_LOG_BACKLOGS 4
#define BACKLOG_INTERVAL (5 * MILLISECOND)

#define FINISHED_PREFIX "spent."

/* It was killed, as engines do to time out an exec, or it makes no sense, or it doesn't answer. */
static void lose_keeper(struct supervisor *supervisor)
{
    fd_close(&supervisor->keeper_report.fd);
    fd_close(&supervisor->keeper_orders);
    if (supervisor->phase > PHASE_KILLING)
        return;
    supervisor->keeper_killed = !supervisor->stopped;
    supervisor_stop(supervisor, END_SIGNALED);
    process_signal(supervisor->keeper_pidfd, SIGKILL);
    supervisor_note_end(supervisor,
                        (struct keeper_message){.kind = KEEPER_ENDED, .value = SIGKILL});
}

static void on_keeper_report(void *context, short ready)
{
    struct supervisor *supervisor = context;
    struct keeper_message report;

    (void)ready;
    /* The container's supervisor may have said why this exec was about to end. */
    if (supervisor->job.is_exec)
        requests_catch_up(supervisor);
    if (read(supervisor->keeper_report.fd, &report, sizeof(report)) == sizeof(report) &&
        report.kind == KEEPER_ENDED && supervisor->phase <= PHASE_KILLING)
        supervisor_note_end(supervisor, report);
    else
        lose_keeper(supervisor);
}

/* An exec's cgroup stays while its children do. It is marked, and a later exec removes it. */
static void remove_exec_cgroups(const struct supervisor *supervisor)
{
    const struct supervisor_job *job = &supervisor->job;
    string_list names = {0};

    dir_list(job->state_dir, ".", &names);
    FOR_EACH(name, names) {
        const char *finished = text_after(*name, FINISHED_PREFIX);

        if (!finished)
            continue;
        struct cgroup cgroup = cgroup_child(job->container_cgroup, finished);
        if (cgroup_remove(&cgroup) == 0)
            unlinkat(job->state_dir, *name, 0);
    }
    if ((supervisor->stopped ? cgroup_destroy : cgroup_remove)(job->cgroup) < 0)
        mknodat(job->state_dir, arena_printf(FINISHED_PREFIX "%s", job->exec_id), S_IFREG | 0600,
                0);
}

static void on_keeper_exit(void *context, short ready)
{
    struct supervisor *supervisor = context;

    (void)ready;
    supervisor->keeper_exit.fd = -1;
    remove_exec_cgroups(supervisor);
    supervisor->phase = PHASE_LINGERING;
    supervisor->patience.due = 0;
}

static void on_patience(void *context, short ready)
{
    struct supervisor *supervisor = context;

    (void)ready;
    if (supervisor->phase == PHASE_KILLING)
        lose_keeper(supervisor);
    else if (supervisor->phase == PHASE_RELEASING)
        process_signal(supervisor->keeper_pidfd, SIGKILL);
}

void ending_watch(struct supervisor *supervisor, struct keeper_pipes keeper)
{
    loop_add(&supervisor->loop, &supervisor->keeper_report, on_keeper_report, supervisor);
    loop_add(&supervisor->loop, &supervisor->keeper_exit, on_keeper_exit, supervisor);
    loop_add(&supervisor->loop, &supervisor->patience, on_patience, supervisor);
    supervisor->keeper_report.fd = keeper.reports;
    supervisor->keeper_orders = keeper.orders;
}

/* The last notices, which come after all of the workload's own output. */
static void conclude(struct supervisor *supervisor)
{
    credentials_stop(supervisor);
    network_stop(supervisor);
    requests_catch_up(supervisor);
    engine_catch_up(supervisor);
    network_attempts_explain(supervisor);
    traps_conclude(supervisor);
    limits_conclude(supervisor);
    engine_explain(supervisor);
    overflow_explain(supervisor);
    if (supervisor->reason == END_TIMEOUT && !supervisor->ends_with_sandbox)
        deadline_explain(supervisor);
    supervisor->phase = PHASE_FLUSHING;
}

/* At a container's exit, containerd 1.6 drops what it has taken from our pipe and not yet logged,
 * which is up to about twice a pipe's size. We cannot see that, so we allow a fixed time and a
 * multiple of what the pipe's own backlog took, which grows with the node's load. */
static int64_t pod_log_wait(struct streams *streams, int64_t now)
{
    if (!streams_consumed(streams)) {
        streams->backlog_from = streams->backlog_from ?: now;
        streams->backlog_until = now;
        return now + BACKLOG_INTERVAL;
    }
    int64_t due = MAX(streams_last_write(streams), streams->backlog_until) + POD_LOG_TIME +
                  POD_LOG_BACKLOGS * (streams->backlog_until - streams->backlog_from);

    return now < due ? due : 0;
}

/* When to look at the engine's reader again, or 0 if it has had its chance. */
static int64_t reader_wait(struct supervisor *supervisor)
{
    struct streams *streams = &supervisor->streams;
    int64_t now = clock_monotonic(), last_write = streams_last_write(streams);
    int64_t limit = MAX(last_write, supervisor->ended_at) + READER_PATIENCE;

    if (supervisor->stopped_at)
        limit = MAX(supervisor->stopped_at, supervisor->ended_at) + STOPPED_READER_PATIENCE;
    if (now >= limit)
        return 0;
    if (!streams_flushed(streams))
        return limit;
    /* An engine is ready for a pipe's usual backlog and no more. A pipe has no event for its level.
     */
    if (!streams_narrow(streams))
        return now + BACKLOG_INTERVAL;
    if (!supervisor->job.plan->in_pod || supervisor->job.is_exec || !last_write)
        return 0;
    int64_t due = pod_log_wait(streams, now);
    return MIN(due, limit);
}

static int exit_code(const struct supervisor *supervisor)
{
    if (supervisor->reason == END_OUTPUT && supervisor->ending.value == 0)
        return LOST_OUTPUT_EXIT_CODE;
    return supervisor->reason == END_TIMEOUT ? DEADLINE_EXIT_CODE
                                             : process_exit_code(supervisor->ending.value);
}

static void release(struct supervisor *supervisor)
{
    overflow_close_streams(supervisor);
    supervisor_record_close(supervisor, exit_code(supervisor));
    /* With no cgroup, the sandbox's end has killed this keeper, whose status is then 137. */
    if (supervisor->ends_with_sandbox)
        fd_send(supervisor->runtime.fd, &CONTROL(CONTROL_DONE, .value = exit_code(supervisor)),
                sizeof(struct control_message), NULL, 0);
    keeper_order(supervisor, KEEPER_EXIT, exit_code(supervisor));
    keeper_wake(supervisor);
    redaction_stop(supervisor);
    supervisor->phase = supervisor->job.is_exec ? PHASE_RELEASING : PHASE_DONE;
    supervisor->keeper_exit.fd = supervisor->keeper_pidfd;
    supervisor->patience.due = clock_monotonic() + KEEPER_PATIENCE;
}

void ending_advance(struct supervisor *supervisor)
{
    if (supervisor->phase == PHASE_DRAINING && streams_drained(&supervisor->streams) &&
        disk_settled(supervisor))
        conclude(supervisor);
    if (supervisor->phase == PHASE_FLUSHING) {
        supervisor->patience.due = supervisor_awaits_execs(supervisor)
                                       ? clock_monotonic() + BACKLOG_INTERVAL
                                       : reader_wait(supervisor);
        if (!supervisor->patience.due)
            release(supervisor);
    }
    if (supervisor->phase == PHASE_LINGERING) {
        if (streams_held(&supervisor->streams) || supervisor->traps.listener >= 0)
            fd_close(&supervisor->runtime.fd);
        else
            supervisor->phase = PHASE_DONE;
    }
}

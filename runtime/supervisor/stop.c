#include "supervisor/stop.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"

void keeper_order(const struct supervisor *supervisor, enum keeper_kind kind, int value)
{
    struct keeper_message order = {.kind = kind, .value = value};

    /* A keeper that is gone, or takes no orders, is lost when our patience ends. */
    if (write(supervisor->keeper_orders, &order, sizeof(order)) < 0)
        return;
}

void keeper_wake(const struct supervisor *supervisor)
{
    process_signal(supervisor->keeper_pidfd, SIGCONT);
}

static void kill_all_but_keeper(const struct supervisor *supervisor)
{
    const struct cgroup *cgroup = supervisor->job.cgroup;

    if (cgroup->layout == CGROUP_NONE || cgroup_signal(cgroup, SIGKILL, supervisor->keeper) < 0)
        keeper_order(supervisor, KEEPER_KILL_TREE, 0);
}

void supervisor_stop(struct supervisor *supervisor, enum end_reason reason)
{
    supervisor->stopped_at = supervisor->stopped_at ?: clock_monotonic();
    if (supervisor->phase == PHASE_LINGERING)
        supervisor->phase = PHASE_DONE;
    /* A start that failed may be known only after its process has gone. */
    if (reason == END_START_FAILED && supervisor->phase <= PHASE_DRAINING)
        supervisor->reason = reason;
    if (supervisor->phase > PHASE_RUNNING)
        return;
    supervisor->stopped = true;
    supervisor->reason = reason;
    supervisor->phase = PHASE_KILLING;
    supervisor->patience.due = clock_monotonic() + KEEPER_PATIENCE;
    kill_all_but_keeper(supervisor);
    keeper_wake(supervisor);
}

static bool keeper_is_alone(const struct supervisor *supervisor)
{
    pid_list pids;

    return supervisor->job.cgroup->layout != CGROUP_NONE &&
           cgroup_processes(supervisor->job.cgroup, &pids) == 0 && pids.count <= 1;
}

void supervisor_note_end(struct supervisor *supervisor, struct keeper_message ending)
{
    supervisor->ending = ending;
    supervisor->ended_at = clock_monotonic();
    if (!supervisor->stopped)
        supervisor->reason = WIFSIGNALED(ending.value) ? END_SIGNALED : END_EXITED;
    supervisor->phase = PHASE_DRAINING;
    supervisor->patience.due = 0;
    /* A container ends with its main command. An exec's children live on. */
    if (!supervisor->job.exec_name && supervisor->reason != END_CHECKPOINTED &&
        !keeper_is_alone(supervisor))
        kill_all_but_keeper(supervisor);
    streams_drain(&supervisor->streams);
}

void supervisor_note_checkpoint(struct supervisor *supervisor)
{
    supervisor->stopped = true;
    supervisor->stopped_at = clock_monotonic();
    supervisor->reason = END_CHECKPOINTED;
    supervisor_note_end(supervisor,
                        (struct keeper_message){.kind = KEEPER_ENDED, .value = SIGKILL});
}

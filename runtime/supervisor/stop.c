#include "supervisor/stop.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/process.h"
#include "supervisor/client.h"

/* For execs to write their last output, once a limit has stopped the sandbox. */
#define EXEC_PATIENCE (3 * SECOND)

void keeper_order(const struct supervisor *supervisor, enum keeper_kind kind, int value)
{
    struct keeper_message order = {.kind = kind, .value = value};

    /* A failed write needs no handling: on_patience kills a keeper that does not report. */
    if (write(supervisor->keeper_orders, &order, sizeof(order)) < 0)
        return;
}

void keeper_wake(const struct supervisor *supervisor)
{
    process_signal(supervisor->keeper_pidfd, SIGCONT);
}

static void kill_all_but_keepers(struct supervisor *supervisor)
{
    const struct cgroup *cgroup = supervisor->job.cgroup;
    pid_list spared = {&supervisor->keeper, 1, 0};

    if (cgroup->layout == CGROUP_NONE ||
        (supervisor->spares_execs && cgroup_tree_roots(cgroup, &spared) < 0) ||
        cgroup_signal_except(cgroup, SIGKILL, spared) < 0)
        keeper_order(supervisor, KEEPER_KILL_TREE, 0);
}

/* The execs that a limit of the sandbox ends are told why. Their keepers are spared for a moment,
 * since an engine takes the notice and the exit code from them. */
static void warn_execs(struct supervisor *supervisor, enum end_reason reason)
{
    bool lost = reason == END_OUTPUT && supervisor->redactor->lost;
    const char *key = lost ? "redact" : reason == END_TIMEOUT ? "timeout" : "output";
    supervisor_list supervisors;

    if (reason != END_TIMEOUT && reason != END_OUTPUT && reason != END_DISK)
        return;
    supervisor_list_all(supervisor->job.state_dir, &supervisors);
    supervisor->spares_execs = supervisors.count > 1;
    /* The disk watch has sent a notice with its own figures. */
    if (!supervisor->spares_execs || reason == END_DISK)
        return;

    struct control_message notice =
        control_notice(key, "sandbox stopped",
                       arena_printf("stopped with the sandbox, whose main command %s %s=%s",
                                    lost ? "lost the process that enforces" : "went past", key,
                                    policy_value(supervisor->job.policy, key)));
    notice.value = (int)reason;
    supervisor_tell_all(supervisor->job.state_dir, &notice);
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
    if (!supervisor->job.is_exec)
        warn_execs(supervisor, reason);
    kill_all_but_keepers(supervisor);
    /* A keeper that has no workload reports the end only when it is told. */
    keeper_order(supervisor, KEEPER_SIGNAL, SIGKILL);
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
    if (!supervisor->job.is_exec && supervisor->reason != END_CHECKPOINTED &&
        !keeper_is_alone(supervisor))
        kill_all_but_keepers(supervisor);
    streams_drain(&supervisor->streams);
}

bool supervisor_awaits_execs(struct supervisor *supervisor)
{
    if (!supervisor->spares_execs)
        return false;
    if (supervisor->job.cgroup->layout != CGROUP_NONE && !keeper_is_alone(supervisor) &&
        clock_monotonic() < supervisor->stopped_at + EXEC_PATIENCE)
        return true;
    supervisor->spares_execs = false;
    kill_all_but_keepers(supervisor);
    return false;
}

void supervisor_note_checkpoint(struct supervisor *supervisor)
{
    supervisor->stopped = true;
    supervisor->stopped_at = clock_monotonic();
    supervisor->reason = END_CHECKPOINTED;
    supervisor_note_end(supervisor,
                        (struct keeper_message){.kind = KEEPER_ENDED, .value = SIGKILL});
}

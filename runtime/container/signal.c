/* `kill`, `pause` and `resume`. */
#include <signal.h>

#include "container/lifecycle.h"

enum { EXIT_MILLISECONDS = 10000 };

static int ask_supervisor(const struct container *container, enum control_kind kind, int value)
{
    return supervisor_ask(container_supervisor(container), CONTROL(kind, .value = value), NULL);
}

int container_kill(const struct container *container)
{
    OWNED_FD int init = process_open(container->state.init);

    /* Killing the keeper would lose output, so the supervisor gets the first try. */
    if (init >= 0 && container->state.supervisor.pid &&
        ask_supervisor(container, CONTROL_KILL, 0) == 0 &&
        fd_wait_readable(init, EXIT_MILLISECONDS) > 0)
        return 0;
    if (init >= 0 && process_signal(init, SIGKILL) < 0 && error_number() != ESRCH)
        return -1;
    return cgroup_signal(&container->state.cgroup, SIGKILL, 0);
}

/* Without a pid namespace of its own, processes may outlive init. */
static bool has_survivors(const struct state *state)
{
    pid_list pids;

    return !state->own_pids && cgroup_processes(&state->cgroup, &pids) == 0 && pids.count > 0;
}

int container_signal(const struct container *container, int signal, bool all)
{
    const struct state *state = &container->state;
    OWNED_FD int init = process_open(state->init);

    if (signal == SIGKILL && (init >= 0 || all || has_survivors(state)))
        return container_kill(container);
    /* The processes of the cgroup are then the engine's. */
    if (all && state->has_guest)
        return init < 0 ? 0 : ask_supervisor(container, CONTROL_SIGNAL_ALL, signal);
    if (all && state->cgroup.layout != CGROUP_NONE)
        return cgroup_signal(&state->cgroup, signal, state->supervisor.pid ? state->init.pid : 0);
    if (init < 0)
        return all ? 0 : error_new("container not running");
    /* The keeper forwards every signal but these. */
    if (state->supervisor.pid && (signal == SIGSTOP || signal == SIGCHLD))
        return ask_supervisor(container, CONTROL_SIGNAL, signal);
    return process_signal(init, signal);
}

/* A clock stops only once the workload has. */
int container_pause(const struct container *container)
{
    enum container_status status = container_status(container);

    if (status != STATUS_RUNNING && status != STATUS_CREATED)
        return error_new("container not running");
    if (cgroup_freeze(&container->state.cgroup, true) < 0)
        return -1;
    supervisor_tell_all(container->dir, &CONTROL(CONTROL_PAUSED));
    return 0;
}

int container_resume(const struct container *container)
{
    if (container_status(container) != STATUS_PAUSED)
        return error_new("container not paused");
    /* One that missed this would never reach its deadline. None is asked for an answer, since that
     * of an `exec --ignore-paused` can give none before the thaw. */
    if (supervisor_deliver_to_all(container->dir, &CONTROL(CONTROL_RESUMED)) < 0)
        return -1;
    return cgroup_freeze(&container->state.cgroup, false);
}

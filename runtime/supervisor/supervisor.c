/* The supervisor's life: detach, take the sandbox over, run the loop, leave. */
#include "supervisor/supervisor.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/log.h"
#include "base/text.h"
#include "supervisor/deadline.h"
#include "supervisor/ending.h"
#include "supervisor/network_attempts.h"
#include "supervisor/output_log.h"
#include "supervisor/overflow.h"
#include "supervisor/redaction.h"
#include "supervisor/requests.h"
#include "supervisor/start.h"
#include "supervisor/stop.h"

/* Lets go of all that the command held, its lock on the state folder above all. */
static int detach(struct supervisor *supervisor, int runtime, struct keeper_pipes keeper,
                  const int pipes[3])
{
    int state_dir = openat(supervisor->job.state_dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const int kept[] = {runtime,  keeper.orders, keeper.reports, pipes[0],
                        pipes[1], pipes[2],      state_dir};
    sigset_t all;

    /* Only SIGKILL ends us, and then the keeper ends the workload. */
    sigfillset(&all);
    if (state_dir < 0 || sigprocmask(SIG_SETMASK, &all, NULL) < 0 || setsid() < 0 || chdir("/") < 0)
        return error_errno("detach the supervisor");
    supervisor->job.state_dir = state_dir;
    prctl(PR_SET_NAME, "agentsbx-super");
    log_close();
    return relay_prepare_process() < 0 ? -1
                                       : fd_close_others(STDERR_FILENO + 1, kept, ARRAY_SIZE(kept));
}

static int listen_for_requests(struct supervisor *supervisor)
{
    struct process_id self;

    if (process_identify(getpid(), &self) < 0)
        return -1;
    int socket = socket_bind(supervisor->job.state_dir, control_socket_name(self),
                             SOCK_DGRAM | SOCK_NONBLOCK);
    if (socket < 0)
        return -1;
    supervisor->socket_name = control_socket_name(self);
    requests_listen(supervisor, socket);
    return 0;
}

/* Takes what the runtime gives, up to the keeper. */
static int receive_sandbox(struct supervisor *supervisor, int runtime, int *terminal)
{
    for (;;) {
        struct control_message message;
        int fd;

        if (control_receive(runtime, &message, &fd, 1) <= 0)
            return error_new("the runtime ended before the sandbox was ready");
        switch (message.kind) {
        case CONTROL_SET_TERMINAL:
            *terminal = fd;
            break;
        case CONTROL_SET_OUTER:
            supervisor->outer = fd;
            break;
        case CONTROL_SET_INNER:
            supervisor->inner = fd;
            network_attempts_watch(supervisor);
            /* The gateway takes as long to start as the root takes to build, so both go at once. */
            if (supervisor->job.starts_at_once && network_start(supervisor) < 0)
                return -1;
            break;
        case CONTROL_SET_USERS:
            supervisor->users = fd;
            break;
        case CONTROL_SET_LAYER:
            layer_hold(supervisor, fd);
            break;
        case CONTROL_SET_LISTENER:
            supervisor->traps.listener = fd;
            break;
        case CONTROL_SET_ENGINE:
            engine_watch(supervisor, fd);
            break;
        case CONTROL_SET_KEEPER:
            supervisor->keeper = message.value;
            supervisor->keeper_pidfd = fd;
            return 0;
        default:
            return error_new("%s", message.text);
        }
    }
}

static int await_keeper(int reports)
{
    struct keeper_message message;

    if (fd_wait_readable(reports, -1) < 0 ||
        read(reports, &message, sizeof(message)) != sizeof(message) || message.kind != KEEPER_READY)
        return error_new("the keeper ended before it was ready");
    return 0;
}

static int take_over(struct supervisor *supervisor, int runtime, struct keeper_pipes keeper,
                     const int pipes[3])
{
    const struct supervisor_job *job = &supervisor->job;
    OWNED_FD int console = -1;
    int terminal = -1;

    if (detach(supervisor, runtime, keeper, pipes) < 0 || redaction_start(supervisor) < 0 ||
        supervisor_record_open(supervisor) < 0 || listen_for_requests(supervisor) < 0 ||
        credentials_start(supervisor) < 0 || receive_sandbox(supervisor, runtime, &terminal) < 0 ||
        await_keeper(keeper.reports) < 0)
        return -1;
    if (job->process->terminal)
        console = streams_open_terminal(&supervisor->streams, &supervisor->loop, terminal);
    if (job->process->terminal
            ? console < 0
            : streams_open_pipes(&supervisor->streams, &supervisor->loop, pipes) < 0)
        return -1;
    if (streams_filter(&supervisor->streams, job->policy, supervisor->redactor) < 0)
        return -1;
    layer_keep_root(supervisor);
    deadline_watch(supervisor);
    if (limits_watch(supervisor) < 0 || traps_watch(supervisor) < 0)
        return -1;
    overflow_watch(supervisor);
    ending_watch(supervisor, keeper);
    if (job->is_exec && supervisor_start(supervisor) < 0)
        return -1;
    return control_answer(runtime, 0, &console, console >= 0);
}

/* The runtime that spawned us sends a message if it fails, and otherwise just exits. */
static void on_runtime(void *context, short ready)
{
    struct supervisor *supervisor = context;
    struct control_message message;

    (void)ready;
    if (control_receive(supervisor->runtime.fd, &message, NULL, 0) > 0) {
        supervisor_stop(supervisor, END_START_FAILED);
        return;
    }
    fd_close(&supervisor->runtime.fd);
    if (supervisor->job.ends_with_runtime)
        supervisor_stop(supervisor, END_SIGNALED);
}

void supervisor_main(const struct supervisor_job *job, int runtime_socket,
                     struct keeper_pipes keeper, const int pipes[3])
{
    static struct supervisor supervisor = {.keeper_pidfd = -1,
                                           .outer = -1,
                                           .inner = -1,
                                           .users = -1,
                                           .traps.listener = -1,
                                           .record.file = -1,
                                           .layer = HELD_LAYER_EMPTY};

    supervisor.job = *job;
    supervisor.policy = *job->policy;
    supervisor.job.policy = &supervisor.policy;
    loop_add(&supervisor.loop, &supervisor.runtime, on_runtime, &supervisor);
    supervisor.runtime.fd = runtime_socket;

    int result = take_over(&supervisor, runtime_socket, keeper, pipes);
    if (result < 0) {
        control_answer(runtime_socket, -1, NULL, 0);
        supervisor.reason = END_START_FAILED;
        supervisor_record_close(&supervisor, 0);
    }
    while (result == 0 && supervisor.phase != PHASE_DONE) {
        struct arena_block *mark = arena_mark();

        result = loop_turn(&supervisor.loop);
        output_log_trim(&supervisor);
        ending_advance(&supervisor);
        arena_release(mark);
    }
    credentials_stop(&supervisor);
    network_stop(&supervisor);
    redaction_stop(&supervisor);
    if (result == 0)
        layer_outlive_command(&supervisor);
    if (supervisor.socket_name)
        unlinkat(supervisor.job.state_dir, supervisor.socket_name, 0);
    /* The command waits for this, which our exit would do only after it has freed our memory. */
    fd_close(&supervisor.runtime.fd);
    _exit(result < 0);
}

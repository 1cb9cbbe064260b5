#include "engine/launcher/command.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "engine/launcher/confine.h"

static void send_number(struct guest_command *command, int kind, uint64_t number)
{
    link_send(&command->session.link, kind, &number, sizeof(number));
}

static void on_signal(void *context, short ready)
{
    struct guest_command *command = context;
    struct signalfd_siginfo received;
    struct winsize size;

    (void)ready;
    if (read(command->signals.fd, &received, sizeof(received)) != sizeof(received))
        return;
    /* These are about our own children and our own writes. */
    if (received.ssi_signo == SIGCHLD || received.ssi_pid == (uint32_t)getpid())
        return;
    if (received.ssi_signo == SIGWINCH && command->job->process->terminal &&
        ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0)
        link_send(&command->session.link, SESSION_RESIZE, &size, sizeof(size));
    else
        send_number(command, SESSION_SIGNAL, received.ssi_signo);
}

static void on_order(void *context, short ready)
{
    struct guest_command *command = context;
    struct engine_report order;

    (void)ready;
    if (read(command->orders.fd, &order, sizeof(order)) != sizeof(order))
        command->orders.fd = -1;
    else if (order.kind == ENGINE_SET_PIDS)
        send_number(command, SESSION_SET_PIDS, order.value);
    else
        send_number(command, order.kind == ENGINE_SIGNAL ? SESSION_SIGNAL : SESSION_SIGNAL_ALL,
                    order.value);
}

/* At most once a second, so that a guest cannot keep the supervisor busy. */
static void report_limits(void *context, short ready)
{
    struct guest_command *command = context;
    struct session *session = &command->session;

    (void)ready;
    if (session->refused_forks)
        launcher_report(command->job, ENGINE_PIDS_REFUSED, session->refused_forks, NULL);
    if (session->memory_kills)
        launcher_report(command->job, ENGINE_MEMORY_KILLED, session->memory_kills, NULL);
    if (session->refused_forks || session->memory_kills)
        command->limits.due = clock_monotonic() + SECOND;
    session->refused_forks = session->memory_kills = 0;
}

static int send_file(struct link *link, int fd)
{
    struct buffer frame = {0};
    size_t size;
    const char *bytes = file_read_back(fd, SESSION_JOB_LIMIT - 1, &size);

    if (!bytes)
        return error_new("descriptor %d is a file that cannot be copied into the guest: keep to "
                         "8MiB, or bind it",
                         fd);
    buffer_add(&frame, &(char){(char)fd}, 1);
    buffer_add(&frame, bytes, size);
    link_send(link, SESSION_FILE, frame.bytes, frame.end);
    buffer_free(&frame);
    return 0;
}

static enum lane_kind kind_of(int fd)
{
    int mode = fcntl(fd, F_GETFL) & O_ACCMODE, seals = fcntl(fd, F_GET_SEALS);
    struct stat status;

    if (fd <= STDERR_FILENO)
        return fd == STDIN_FILENO ? LANE_INPUT : LANE_OUTPUT;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        return mode == O_RDONLY || (seals >= 0 && seals & F_SEAL_WRITE) ? LANE_FILE : LANE_OUTPUT;
    return mode == O_RDONLY ? LANE_INPUT : mode == O_WRONLY ? LANE_OUTPUT : LANE_BOTH;
}

static bool is_listening(int fd)
{
    int listens = 0;

    return getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof(listens)}) ==
               0 &&
           listens;
}

static int add_lanes(const struct engine_job *job, struct link *link, struct session_run *run)
{
    bool terminal = job->process->terminal;

    if (job->extra_fds > SESSION_LANES - 3)
        return error_new("a guest takes at most %d more descriptors: lower --preserve-fds",
                         SESSION_LANES - 3);
    for (int fd = 0; fd <= STDERR_FILENO + (int)job->extra_fds; fd++) {
        bool is_terminal = terminal && fd <= STDERR_FILENO;
        enum lane_kind kind = is_terminal ? (fd ? LANE_NONE : LANE_BOTH) : kind_of(fd);

        if (is_listening(fd))
            return error_new(
                "descriptor %d is a listening socket, which a guest cannot be given: use ingress",
                fd);
        run->lanes[fd] = (uint8_t)kind;
        if (kind == LANE_FILE && send_file(link, fd) < 0)
            return -1;
        /* The supervisor made these for us alone. Any other may be shared with the caller. */
        if (is_terminal || fd == STDOUT_FILENO || fd == STDERR_FILENO)
            fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
        if (kind == LANE_FILE || kind == LANE_NONE)
            continue;
        /* Standard error and the terminal stay open for our own use. */
        bool needed = is_terminal || fd == STDERR_FILENO;
        link_add_lane(link, fd, needed ? fcntl(fd, F_DUPFD_CLOEXEC, SESSION_LANES) : fd,
                      kind != LANE_OUTPUT, kind != LANE_INPUT);
    }
    return 0;
}

static int send_run(const struct engine_job *job, struct link *link)
{
    struct session_run run = {0};
    struct engine_job inner = *job;
    struct buffer frame = {0};
    struct winsize size;

    if (add_lanes(job, link, &run) < 0)
        return -1;
    if (job->process->terminal && ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0) {
        run.rows = size.ws_row;
        run.columns = size.ws_col;
    }
    /* The guest need not know the host's paths. */
    inner.settings = (string_map){0};
    buffer_add(&frame, &run, sizeof(run));
    engine_job_encode(&inner, &frame);
    link_send(link, SESSION_RUN, frame.bytes, frame.end);
    buffer_free(&frame);
    return 0;
}

int guest_command_open(struct guest_command *command, const struct engine_job *job,
                       struct loop *loop, int socket)
{
    sigset_t all;

    command->job = job;
    host_session_open(&command->session, loop, socket);
    loop_add(loop, &command->signals, on_signal, command);
    loop_add(loop, &command->orders, on_order, command);
    loop_add(loop, &command->limits, report_limits, command);
    sigfillset(&all);
    command->signals.fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    command->orders.fd = (int)job->reports;
    if (command->signals.fd < 0)
        return error_errno("watch for signals");
    return send_run(job, &command->session.link);
}

int guest_command_run(struct guest_command *command, struct loop *loop)
{
    for (;;) {
        link_prepare(&command->session.link);
        if (!command->limits.due)
            report_limits(command, 0);
        if (host_session_is_done(&command->session))
            return 0;
        if (loop_turn(loop) < 0)
            return -1;
    }
}

void guest_command_conclude(struct guest_command *command, const char *loss)
{
    const struct session *session = &command->session;
    const struct engine_job *job = command->job;

    report_limits(command, 0);
    if (session->phase != SESSION_OVER) {
        launcher_report(job, ENGINE_LOST, 0,
                        session->link.malformed
                            ? arena_printf("the guest's agent sent %s", session->link.complaint)
                            : loss);
        launcher_die(SIGKILL);
    }
    if (session->failed)
        dprintf(STDERR_FILENO, "agentsbx: %s%s\n", session->failure,
                job->process->terminal ? "\r" : "");
    if (session->end.network_tried)
        launcher_report(job, ENGINE_NETWORK_TRIED, 0, NULL);
    if (job->is_exec) {
        launcher_report(job, ENGINE_CPU, session->end.cpu_nanoseconds, NULL);
        launcher_report(job, ENGINE_PEAK_MEMORY, session->end.peak_memory_bytes, NULL);
    }
    launcher_report(job, ENGINE_ENDED, 0, NULL);
    if (session->end.signal)
        launcher_die(session->end.signal);
    _exit(session->end.exit_code);
}

int launcher_exec(const struct engine_job *job)
{
    static struct guest_command command;
    static struct loop loop;

    if (guest_command_open(&command, job, &loop, (int)job->socket) < 0 || launcher_confine() < 0 ||
        guest_command_run(&command, &loop) < 0)
        return -1;
    guest_command_conclude(&command, "the guest ended the session before the command's end");
}

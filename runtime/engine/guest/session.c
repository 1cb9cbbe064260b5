#include "engine/guest/session.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "engine/guest/counters.h"
#include "engine/guest/processes.h"
#include "engine/guest/workload.h"
#include "engine/link.h"
#include "supervisor/engine_protocol.h"

/* The most of a name that PR_SET_NAME keeps. */
enum { NAME_LENGTH = 15, NOT_EXECUTABLE = 126, NOT_FOUND = 127 };
/* From the agent's other sessions: kill what the command has left running. */
#define KILL_REQUEST SIGUSR1
#define KILL_ROUND (10 * MILLISECOND)
#define LONGEST_INTERVAL (32 * SECOND)
#define KILL_PATIENCE (2 * SECOND)

enum phase { OPENING, RUNNING, DRAINING, ENDED };

static struct session {
    const struct guest *guest;
    enum phase phase;
    struct loop loop;
    struct link link;
    struct event signals, sample, kill_round, wake;
    const struct spawner *spawner;
    pid_t spawner_pid;
    struct counters counters;
    int64_t sample_interval;
    struct session_end end;
    int files[SESSION_LANES];
    pid_t command; /* 0 once it has ended, and for a connection */
    bool without_command, has_children;
} session;

static const char *process_name(const char *exec_id)
{
    return exec_id + strlen(exec_id) - MIN(strlen(exec_id), NAME_LENGTH);
}

static int refuse(void)
{
    const char *text = arena_printf("%c%s", error_number() == ENOENT ? NOT_FOUND : NOT_EXECUTABLE,
                                    error_message());

    link_send(&session.link, SESSION_FAILED, text, MIN(strlen(text), SESSION_TEXT_LIMIT));
    session.phase = ENDED;
    return 0;
}

static int begin(void)
{
    link_send(&session.link, SESSION_STARTED, NULL, 0);
    session.phase = RUNNING;
    return 0;
}

static void sample(void *context, short ready)
{
    struct session_limits limits = counters_sample(&session.counters);

    (void)context, (void)ready;
    if (limits.refused_forks || limits.memory_kills)
        link_send(&session.link, SESSION_LIMITS, &limits, sizeof(limits));
    /* A look costs a guest enough to keep a persistent sandbox from seeming idle. */
    session.sample_interval =
        session.counters.is_steady ? MIN(2 * session.sample_interval, LONGEST_INTERVAL) : SECOND;
    session.sample.due = session.phase == RUNNING ? clock_monotonic() + session.sample_interval : 0;
}

static int take_file(const struct frame *frame)
{
    int file = memfd_create("file", MFD_CLOEXEC);

    session.files[(unsigned char)*frame->bytes] = file;
    if (file < 0 || fd_write_all(file, frame->bytes + 1, frame->size - 1) < 0 ||
        lseek(file, 0, SEEK_SET) < 0)
        return error_errno("copy a file");
    return 0;
}

static int run(const struct frame *frame)
{
    struct engine_job job = {0};
    struct session_run header;

    memcpy(&header, frame->bytes, sizeof(header));
    if (engine_job_decode(frame->bytes + sizeof(header), frame->size - sizeof(header), &job) < 0)
        return refuse();
    if (job.exec_id)
        prctl(PR_SET_NAME, process_name(job.exec_id));
    counters_open(&session.counters, session.guest->cgroup, !job.has_network);
    session.without_command = job.without_command;
    session.sample_interval = SECOND;
    session.sample.due = clock_monotonic() + SECOND;
    if (job.without_command)
        return begin();
    session.command = workload_start(session.guest, &job, &header, session.files, &session.link);
    session.has_children = session.command > 0;
    return session.command < 0 ? refuse() : begin();
}

/* Signals what the path names, and returns whether there was any. gVisor's SO_PEERCRED does not
 * name the peer, so a socket's server is known by its arguments. */
static bool signal_named(const struct engine_connect *request)
{
    if (*request->path == '/')
        return processes_signal_by_argument(request->path, request->signal) > 0;

    pid_t other = processes_find_session(process_name(request->path));
    return other && kill(other, KILL_REQUEST) == 0;
}

/* The answer waits for a kill to take effect. No event tells of the end of another's child. */
static int obey(const struct engine_connect *request)
{
    int64_t until = clock_monotonic() + KILL_PATIENCE;

    if ((request->signal == ENGINE_ASK_NETWORK && counters_network_tried_since_mark()) ||
        (request->signal == ENGINE_ASK_EMPTY && processes_workload_is_empty()))
        return begin();
    if (request->signal == ENGINE_UNLINK)
        unlink(request->path);
    else if (request->signal > 0)
        while (signal_named(request) && request->signal == SIGKILL && clock_monotonic() < until)
            poll(NULL, 0, KILL_ROUND / MILLISECOND);
    error_new("done");
    return refuse();
}

static int connect_to(const struct frame *frame)
{
    struct engine_connect request;

    memcpy(&request, frame->bytes, sizeof(request));
    if (request.signal)
        return obey(&request);

    int socket = socket_connect(AT_FDCWD, request.path, SOCK_STREAM);
    if (socket < 0)
        return refuse();
    counters_mark_network();
    fcntl(socket, F_SETFL, O_NONBLOCK);
    link_add_lane(&session.link, 0, socket, true, true);
    return begin();
}

static void finish(int status)
{
    session.command = 0;
    session.end.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    session.end.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    session.end.network_tried = status && counters_network_tried(&session.counters);
    session.phase = DRAINING;
    link_finish(&session.link);
}

/* With no command, a signal that would have ended one ends the sandbox. */
static void signal_command(int number)
{
    if (session.command > 0)
        kill(session.command, number);
    else if (session.without_command && session.phase == RUNNING &&
             (number == SIGTERM || number == SIGINT))
        finish(number);
}

static int set_pids(const struct guest *guest, uint64_t pids)
{
    uint64_t old = counters_user_limit(guest->cgroup);

    if (guest_limit_pids(guest->cgroup, pids) < 0)
        return -1;
    if (guest->limits_by_user)
        processes_limit_workload(old, counters_user_limit(guest->cgroup));
    return 0;
}

static int take_frame(void *context, const struct frame *frame)
{
    uint64_t number = 0;

    (void)context;
    memcpy(&number, frame->bytes, MIN(frame->size, sizeof(number)));
    switch (frame->kind) {
    case SESSION_FILE:
        return take_file(frame);
    case SESSION_RUN:
        return run(frame);
    case SESSION_CONNECT:
        return connect_to(frame);
    case SESSION_SIGNAL:
        signal_command((int)number);
        return 0;
    case SESSION_SIGNAL_ALL:
        processes_signal_workload((int)number);
        if (session.without_command)
            signal_command((int)number);
        return 0;
    case SESSION_SET_PIDS:
        return set_pids(session.guest, number);
    case SESSION_RESIZE:
        ioctl(session.link.lanes[0].fd, TIOCSWINSZ, frame->bytes);
        return 0;
    default:
        return error_new("a frame of kind %d", frame->kind);
    }
}

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * 1000;
}

static void start_spawner(void *context, short ready)
{
    const int kept[] = {session.guest->cgroup, session.spawner->wake};

    (void)context;
    session.wake.fd = -1;
    if (ready & POLLHUP)
        return;
    session.spawner_pid = fork();
    if (session.spawner_pid == 0) {
        if (fd_close_others(STDERR_FILENO + 1, kept, ARRAY_SIZE(kept)) == 0)
            session.spawner->main(session.guest);
        _exit(1);
    }
    if (session.spawner_pid < 0)
        session.wake.due = clock_monotonic() + SECOND;
    session.has_children |= session.spawner_pid > 0;
    processes_set_spawner(session.spawner_pid);
}

/* The workload may be root, and signal it. */
static void tend_spawner(int status)
{
    if (WIFSTOPPED(status)) {
        kill(session.spawner_pid, SIGCONT);
        return;
    }
    session.spawner_pid = 0;
    session.wake.fd = session.spawner->wake;
}

static void reap(void)
{
    struct rusage usage;
    int status;
    pid_t pid;

    while ((pid = wait4(-1, &status, WNOHANG | WUNTRACED | __WALL, &usage)) > 0) {
        /* As PID 1 it would have ignored Ctrl-Z, and no shell is there to continue it. */
        if (pid == session.command && WIFSTOPPED(status) && WSTOPSIG(status) != SIGSTOP)
            kill(-pid, SIGCONT);
        if (pid == session.spawner_pid)
            tend_spawner(status);
        if (pid != session.command || WIFSTOPPED(status))
            continue;
        session.end.cpu_nanoseconds = nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime);
        session.end.peak_memory_bytes = (uint64_t)usage.ru_maxrss * 1024;
        finish(status);
    }
    session.has_children = pid == 0;
}

/* A process may fork between the look and the kill, so this repeats until none is left. */
static void kill_tree(void *context, short ready)
{
    (void)context, (void)ready;
    if (session.command > 0)
        kill(-session.command, SIGKILL);
    processes_signal_descendants(getpid(), SIGKILL, NULL);
    session.kill_round.due = session.has_children ? clock_monotonic() + KILL_ROUND : 0;
}

static void on_signal(void *context, short ready)
{
    struct signalfd_siginfo received;

    (void)context, (void)ready;
    if (read(session.signals.fd, &received, sizeof(received)) != sizeof(received))
        return;
    if (received.ssi_signo == SIGCHLD)
        reap();
    else if (received.ssi_signo == KILL_REQUEST)
        kill_tree(NULL, 0);
}

static void advance(void)
{
    struct link *link = &session.link;
    bool is_connection = !session.command && !session.without_command;

    if (link->closed && session.phase != ENDED) {
        session.phase = ENDED;
        kill_tree(NULL, 0);
        session.command = 0;
    }
    if (session.phase == RUNNING && is_connection && link->lanes[0].fd < 0)
        session.phase = DRAINING;
    if (session.phase != DRAINING || link_is_sending(link))
        return;
    sample(NULL, 0);
    if (session.guest->syncs)
        sync();
    link_send(link, SESSION_ENDED, &session.end, sizeof(session.end));
    session.phase = ENDED;
    link_prepare(link);
}

void session_serve(const struct guest *guest, int socket, const struct spawner *spawner)
{
    sigset_t all;

    /* A spawner's child starts with a copy of the first session. */
    session = (struct session){guest, .spawner = spawner};
    session.counters = COUNTERS_CLOSED;
    session.link = (struct link){.frame_limit = SESSION_JOB_LIMIT, .handle = take_frame};
    link_open(&session.link, &session.loop, socket);
    loop_add(&session.loop, &session.signals, on_signal, NULL);
    loop_add(&session.loop, &session.sample, sample, NULL);
    loop_add(&session.loop, &session.kill_round, kill_tree, NULL);
    loop_add(&session.loop, &session.wake, start_spawner, NULL);
    session.wake.fd = spawner ? spawner->wake : -1;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    session.signals.fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    if (session.signals.fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0)
        _exit(1);
    /* What an exec leaves running lives on, and its output is dropped. */
    do {
        link_prepare(&session.link);
        advance();
        if (session.link.closed && !session.has_children)
            _exit(0);
    } while (loop_turn(&session.loop) == 0);
    _exit(1);
}

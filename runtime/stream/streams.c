#include "stream/streams.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

static bool is_null(const struct stat *file)
{
    return S_ISCHR(file->st_mode) && file->st_rdev == makedev(1, 3);
}

static bool is_same_file(const struct stat *file, int fd)
{
    struct stat other;

    return fstat(fd, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

/* Through a terminal or socket the workload could write past the cap, and it could reopen a file to
 * change it. A pipe is relayed only so that its lines can renew the budget. */
static bool input_needs_relay(const struct policy *policy)
{
    struct stat input;

    if (fstat(STDIN_FILENO, &input) < 0)
        return true;
    if (!S_ISFIFO(input.st_mode))
        return !is_null(&input);
    return policy->output != POLICY_NONE || is_same_file(&input, STDOUT_FILENO) ||
           is_same_file(&input, STDERR_FILENO);
}

static bool outputs_are_one_file(void)
{
    struct stat output;

    return fstat(STDOUT_FILENO, &output) == 0 && !is_null(&output) &&
           is_same_file(&output, STDERR_FILENO);
}

static int duplicate(int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    return copy < 0 ? error_errno("duplicate descriptor %d", fd) : copy;
}

static int make_pipe(struct stream_pipes *pipes, int fd)
{
    bool inward = fd == STDIN_FILENO;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno("make a pipe");
    pipes->workload[fd] = ends[!inward];
    pipes->supervisor[fd] = ends[inward];
    return 0;
}

int stream_pipes_make(const struct policy *policy, bool terminal, bool to_log,
                      struct stream_pipes *pipes)
{
    *pipes = (struct stream_pipes){{-1, -1, -1}, {-1, -1, -1}};
    if (terminal)
        return 0;
    if ((input_needs_relay(policy) && make_pipe(pipes, STDIN_FILENO) < 0) ||
        make_pipe(pipes, STDOUT_FILENO) < 0)
        return -1;
    if (!to_log && !outputs_are_one_file())
        return make_pipe(pipes, STDERR_FILENO);
    pipes->workload[STDERR_FILENO] = duplicate(pipes->workload[STDOUT_FILENO]);
    return pipes->workload[STDERR_FILENO] < 0 ? -1 : 0;
}

void stream_pipes_close(int ends[3])
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        fd_close(&ends[fd]);
}

static void on_input(void *context, const char *bytes, size_t size)
{
    struct streams *streams = context;

    if (!input_renews(&streams->input, bytes, size))
        return;
    relay_restart_budget(&streams->out);
    relay_restart_budget(&streams->err);
}

static void on_output(void *input, const char *bytes, size_t size)
{
    (void)bytes, (void)size;
    input_note_output(input);
}

/* Once the other two relays are open. */
static void open_input(struct streams *streams, struct loop *loop, int source, int sink)
{
    relay_open(&streams->in, loop, -1, -1);
    streams->in.ends_sink = true;
    streams->in.observe = on_input;
    streams->in.observer = streams;
    streams->out.observe = streams->err.observe = on_output;
    streams->out.observer = streams->err.observer = &streams->input;
    input_open(&streams->input, loop, &streams->in, source, sink);
}

int streams_open_pipes(struct streams *streams, struct loop *loop, const int ends[3])
{
    int engine[3] = {-1, -1, -1};

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (ends[fd] >= 0 && (engine[fd] = duplicate(fd)) < 0)
            return -1;
    *streams = (struct streams){
        .merged = ends[STDERR_FILENO] < 0, .to_terminal = isatty(STDOUT_FILENO), .held_slave = -1};
    relay_open(&streams->out, loop, ends[STDOUT_FILENO], engine[STDOUT_FILENO]);
    relay_open(&streams->err, loop, ends[STDERR_FILENO], engine[STDERR_FILENO]);
    open_input(streams, loop, engine[STDIN_FILENO], ends[STDIN_FILENO]);
    return fd_detach_stdio();
}

static void copy_size(int from, int to)
{
    struct winsize size;

    if (ioctl(from, TIOCGWINSZ, &size) == 0)
        ioctl(to, TIOCSWINSZ, &size);
}

void streams_resize(const struct streams *streams)
{
    if (streams->terminal)
        copy_size(streams->out.sink, streams->out.source);
}

static void on_resize(void *context, short ready)
{
    struct streams *streams = context;
    struct signalfd_siginfo received;

    (void)ready;
    if (read(streams->resized.fd, &received, sizeof(received)) > 0)
        streams_resize(streams);
}

/* Raw, so that echo, Ctrl-C and line editing happen once, in the workload's terminal. It becomes
 * our controlling terminal, which is how we hear that the engine resized it. */
static int open_engine_terminal(int *master, int *slave)
{
    struct termios mode;

    *master = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (*master < 0 || ioctl(*master, TIOCSPTLCK, &(int){0}) < 0)
        return error_errno("open /dev/ptmx");
    *slave = ioctl(*master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (*slave < 0 || ioctl(*slave, TIOCSCTTY, 0) < 0 || tcgetattr(*slave, &mode) < 0)
        return error_errno("open the engine's terminal");
    cfmakeraw(&mode);
    return tcsetattr(*slave, TCSANOW, &mode) < 0 ? error_errno("set the terminal's mode") : 0;
}

int streams_open_terminal(struct streams *streams, struct loop *loop, int master)
{
    OWNED_FD int engine_master = -1;
    int engine_slave = -1;
    sigset_t resize;

    if (open_engine_terminal(&engine_master, &engine_slave) < 0)
        return -1;
    /* While we hold it, the master reports no hang-up, even if the workload closes its own. */
    *streams =
        (struct streams){.terminal = true,
                         .merged = true,
                         .to_terminal = true,
                         .held_slave = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)};
    copy_size(master, engine_slave);
    relay_open(&streams->out, loop, master, engine_slave);
    relay_open(&streams->err, loop, -1, -1);
    open_input(streams, loop, duplicate(engine_slave), duplicate(master));
    streams->input.terminal = streams->held_slave;

    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    loop_add(loop, &streams->resized, on_resize, streams);
    streams->resized.fd = signalfd(-1, &resize, SFD_NONBLOCK | SFD_CLOEXEC);
    if (streams->held_slave < 0 || streams->in.source < 0 || streams->in.sink < 0 ||
        streams->resized.fd < 0 || fcntl(master, F_SETFL, O_NONBLOCK) < 0)
        return error_errno("set up the terminal");
    return fd_detach_stdio() < 0 ? -1 : fd_take(&engine_master);
}

int streams_filter(struct streams *streams, const struct policy *policy,
                   struct redact_client *redactor)
{
    if (relay_filter(&streams->out, policy, redactor, REDACT_STDOUT) < 0 ||
        relay_filter(&streams->err, policy, redactor, REDACT_STDERR) < 0)
        return -1;
    if (streams->terminal)
        output_use_terminal(streams->out.output);
    streams->out.may_splice = !streams->merged && policy->output == POLICY_NONE &&
                              fcntl(streams->out.sink, F_GETPIPE_SZ) > 0;
    return 0;
}

void streams_pause(struct streams *streams, bool paused)
{
    relay_pause(&streams->in, paused && !streams->terminal);
    relay_pause(&streams->out, paused);
    relay_pause(&streams->err, paused);
}

void streams_say(struct streams *streams, const char *line)
{
    relay_add_line(streams->merged ? &streams->out : &streams->err, line,
                   streams->terminal ? "\r\n" : "\n");
}

void streams_drain(struct streams *streams)
{
    fd_close(&streams->held_slave);
    input_close(&streams->input);
    relay_drain(&streams->out);
    relay_drain(&streams->err);
}

bool streams_drained(const struct streams *streams)
{
    return streams->out.phase == RELAY_DRAINED && streams->err.phase == RELAY_DRAINED;
}

bool streams_flushed(const struct streams *streams)
{
    return relay_is_flushed(&streams->out) && relay_is_flushed(&streams->err);
}

bool streams_narrow(struct streams *streams)
{
    return relay_narrow_sink(&streams->out) && relay_narrow_sink(&streams->err);
}

bool streams_consumed(const struct streams *streams)
{
    return relay_is_consumed(&streams->out) && relay_is_consumed(&streams->err);
}

int64_t streams_last_write(const struct streams *streams)
{
    return MAX(streams->out.last_write, streams->err.last_write);
}

bool streams_held(const struct streams *streams)
{
    return streams->out.source >= 0 || streams->err.source >= 0;
}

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

/* Through a terminal or socket it could write past the cap, and it could reopen a file to change
 * it. Those are relayed. */
static bool input_is_harmless(void)
{
    struct stat input, output;

    if (fstat(STDIN_FILENO, &input) < 0)
        return false;
    for (int fd = STDOUT_FILENO; S_ISFIFO(input.st_mode) && fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &output) < 0 || output.st_ino == input.st_ino)
            return false;
    return S_ISFIFO(input.st_mode) || (S_ISCHR(input.st_mode) && input.st_rdev == makedev(1, 3));
}

int stream_pipes_make(bool terminal, struct stream_pipes *pipes)
{
    *pipes = (struct stream_pipes){{-1, -1, -1}, {-1, -1, -1}};
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && !terminal; fd++) {
        bool inward = fd == STDIN_FILENO;
        int ends[2];

        if (inward && input_is_harmless())
            continue;
        if (pipe2(ends, O_CLOEXEC) < 0)
            return error_errno("make a pipe");
        pipes->workload[fd] = ends[!inward];
        pipes->supervisor[fd] = ends[inward];
    }
    return 0;
}

void stream_pipes_close(int ends[3])
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        fd_close(&ends[fd]);
}

static int duplicate(int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    return copy < 0 ? error_errno("duplicate descriptor %d", fd) : copy;
}

int streams_open_pipes(struct streams *streams, struct loop *loop, const int ends[3])
{
    int engine[3] = {-1, -1, -1};

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (ends[fd] >= 0 && (engine[fd] = duplicate(fd)) < 0)
            return -1;
    *streams = (struct streams){.held_slave = -1};
    relay_open(&streams->in, loop, engine[STDIN_FILENO], ends[STDIN_FILENO]);
    relay_open(&streams->out, loop, ends[STDOUT_FILENO], engine[STDOUT_FILENO]);
    relay_open(&streams->err, loop, ends[STDERR_FILENO], engine[STDERR_FILENO]);
    streams->in.ends_sink = true;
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

static void on_input(void *context)
{
    relay_restart_budget(&((struct streams *)context)->out);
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
    *streams = (struct streams){
        .terminal = true, .held_slave = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)};
    copy_size(master, engine_slave);
    relay_open(&streams->in, loop, duplicate(engine_slave), duplicate(master));
    relay_open(&streams->out, loop, master, engine_slave);
    relay_open(&streams->err, loop, -1, -1);
    streams->in.ends_sink = true;
    streams->in.on_bytes = on_input;
    streams->in.context = streams;

    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    loop_add(loop, &streams->resized, on_resize, streams);
    streams->resized.fd = signalfd(-1, &resize, SFD_NONBLOCK | SFD_CLOEXEC);
    if (streams->held_slave < 0 || streams->in.source < 0 || streams->in.sink < 0 ||
        streams->resized.fd < 0 || fcntl(master, F_SETFL, O_NONBLOCK) < 0)
        return error_errno("set up the terminal");
    return fd_detach_stdio() < 0 ? -1 : fd_take(&engine_master);
}

int streams_filter(struct streams *streams, const struct policy *policy, const struct plan *plan)
{
    if (relay_filter(&streams->out, policy, plan->secrets) < 0 ||
        relay_filter(&streams->err, policy, plan->secrets) < 0)
        return -1;
    if (streams->terminal)
        output_use_terminal(streams->out.output);
    streams->out.may_splice = !streams->terminal && output_is_transparent(streams->out.output) &&
                              fcntl(streams->out.sink, F_GETPIPE_SZ) > 0;
    return 0;
}

void streams_say(struct streams *streams, const char *line)
{
    if (streams->terminal)
        relay_add_line(&streams->out, line, "\r\n");
    else
        relay_add_line(&streams->err, line, "\n");
}

void streams_drain(struct streams *streams)
{
    fd_close(&streams->held_slave);
    fd_close(&streams->in.source);
    relay_close_sink(&streams->in);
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

#include "container/foreground.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/log.h"
#include "container/systemd.h"

struct foreground {
    pid_t pid; /* 0 once reaped */
    int status;
    struct loop loop;
    struct event signals, notify;
    struct relay in, out;
    bool terminal;
};

static sigset_t forwarded_signals(void)
{
    sigset_t signals;

    sigfillset(&signals);
    /* SIGALRM is the relay's timer, and SIGPIPE comes from our own writes. */
    sigdelset(&signals, SIGALRM);
    sigdelset(&signals, SIGPIPE);
    return signals;
}

static bool own_size(struct winsize *size)
{
    return ioctl(STDIN_FILENO, TIOCGWINSZ, size) == 0 ||
           ioctl(STDOUT_FILENO, TIOCGWINSZ, size) == 0;
}

int foreground_prepare(struct oci_process *process, bool subreaper)
{
    sigset_t signals = forwarded_signals();
    struct winsize size;

    if (process && process->terminal && !process->console_size && own_size(&size))
        process->console_size = arena_copy(&(struct oci_console_size){size.ws_row, size.ws_col},
                                           sizeof(*process->console_size));
    if (sigprocmask(SIG_BLOCK, &signals, NULL) < 0 ||
        (subreaper && prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0))
        return error_errno("prepare to wait");
    return 0;
}

static void reap_children(struct foreground *foreground)
{
    int status;

    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (child != foreground->pid)
            continue;
        foreground->pid = 0;
        foreground->status = status;
        if (foreground->terminal) {
            fd_close(&foreground->in.source);
            relay_close_sink(&foreground->in);
            relay_drain(&foreground->out);
        }
    }
}

static void on_signal(void *context, short ready)
{
    struct foreground *foreground = context;
    struct signalfd_siginfo received;
    struct winsize size;

    (void)ready;
    if (read(foreground->signals.fd, &received, sizeof(received)) <= 0)
        return;
    if (received.ssi_signo == SIGCHLD) {
        reap_children(foreground);
    } else if (received.ssi_signo == SIGWINCH && foreground->terminal) {
        if (own_size(&size))
            ioctl(foreground->out.source, TIOCSWINSZ, &size);
    } else if (foreground->pid) {
        kill(foreground->pid, (int)received.ssi_signo);
    } else {
        /* The command has ended, so this signal means to stop waiting for a stalled reader. */
        relay_close_sink(&foreground->out);
    }
}

static void on_notify(void *context, short ready)
{
    struct foreground *foreground = context;
    int result = notify_forward(foreground->notify.fd, getpid());

    (void)ready;
    if (result < 0)
        log_warning("%s", error_message());
    if (result != 0)
        fd_close(&foreground->notify.fd);
}

static int relay_terminal(struct foreground *foreground, int console)
{
    int input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    int console_input = fcntl(console, F_DUPFD_CLOEXEC, 0);

    if (input < 0 || output < 0 || console_input < 0 || fcntl(console, F_SETFL, O_NONBLOCK) < 0)
        return error_errno("relay the terminal");
    relay_open(&foreground->in, &foreground->loop, input, console_input);
    relay_open(&foreground->out, &foreground->loop, console, output);
    foreground->terminal = true;
    return relay_prepare_process();
}

static bool is_over(const struct foreground *foreground)
{
    return !foreground->pid && (!foreground->terminal || (foreground->out.phase == RELAY_DRAINED &&
                                                          relay_is_flushed(&foreground->out)));
}

static int run_loop(struct foreground *foreground)
{
    struct termios saved, raw;
    bool restore = foreground->terminal && tcgetattr(STDIN_FILENO, &saved) == 0;
    int result = 0;

    if (restore) {
        raw = saved;
        cfmakeraw(&raw);
        /* What we write to a pipe may still end up on this terminal. */
        if (!isatty(STDOUT_FILENO))
            raw.c_oflag = saved.c_oflag;
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    }
    while (result == 0 && !is_over(foreground))
        result = loop_turn(&foreground->loop);
    if (restore)
        tcsetattr(STDIN_FILENO, TCSANOW, &saved);
    return result;
}

int foreground_wait(struct launched *launched, int notify)
{
    static struct foreground foreground;
    sigset_t signals = forwarded_signals();

    foreground = (struct foreground){.pid = launched->pid};
    loop_add(&foreground.loop, &foreground.notify, on_notify, &foreground);
    loop_add(&foreground.loop, &foreground.signals, on_signal, &foreground);
    foreground.notify.fd = notify;
    foreground.signals.fd = signalfd(-1, &signals, SFD_CLOEXEC);
    if (foreground.signals.fd < 0)
        return error_errno("listen for signals");
    if ((launched->console >= 0 && relay_terminal(&foreground, launched->console) < 0) ||
        run_loop(&foreground) < 0)
        return -1;

    int exit_code = supervisor_await_cleanup(&launched->supervisor);
    return exit_code >= 0 ? exit_code : process_exit_code(foreground.status);
}

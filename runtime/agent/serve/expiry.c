#include "agent/serve/expiry.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "agent/serve/settings.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"

/* On the FIFO, where all else is a wall time. */
enum { REPLACED = -1 };

static const char *fifo_path(void)
{
    return arena_printf("%s/expiry", serve_settings.store);
}

void expiry_announce(int64_t ends)
{
    OWNED_FD int fifo = open(fifo_path(), O_WRONLY | O_NONBLOCK | O_CLOEXEC);

    /* Only the open must not wait: it fails if no such process runs. */
    if (fifo >= 0 && fcntl(fifo, F_SETFL, 0) == 0)
        fd_write_all(fifo, &ends, sizeof(ends));
}

static int64_t expire_in_arena(int64_t (*expire)(void))
{
    struct arena_block *mark = arena_mark();
    int64_t next = expire();

    arena_release(mark);
    return next;
}

static void set_timer(int timer, int64_t wall)
{
    struct itimerspec when = {.it_value = {wall / SECOND, wall % SECOND}};

    timerfd_settime(timer, TFD_TIMER_ABSTIME, &when, NULL);
}

static _Noreturn void run(int64_t (*expire)(void), int fifo, int server, int timer)
{
    struct pollfd watched[] = {{fifo, POLLIN, 0}, {server, POLLIN, 0}, {timer, POLLIN, 0}};
    int64_t next = expire_in_arena(expire), announced;

    while (watched[1].fd >= 0 || next != INT64_MAX) {
        set_timer(timer, next);
        poll(watched, ARRAY_SIZE(watched), -1);
        while (read(fifo, &announced, sizeof(announced)) == sizeof(announced)) {
            if (announced == REPLACED)
                _exit(0);
            next = MIN(next, announced);
        }
        /* Whoever reads the server's log waits for its last writer. */
        if (watched[1].revents) {
            watched[1].fd = -1;
            fd_detach_stdio();
        }
        if (watched[1].fd < 0 || next <= clock_wall())
            next = expire_in_arena(expire);
    }
    _exit(0);
}

pid_t expiry_start(int64_t (*expire)(void))
{
    const char *path = fifo_path();

    expiry_announce(REPLACED);
    unlink(path);
    OWNED_FD int fifo = mkfifo(path, 0600) < 0 ? -1 : open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    OWNED_FD int server = process_pidfd(getpid());
    OWNED_FD int timer = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC);
    pid_t pid = fifo < 0 || server < 0 || timer < 0 ? -1 : fork();

    if (pid < 0)
        return error_errno("start the process that keeps timeouts, with %s", path);
    if (pid > 0)
        return pid;
    setsid();
    prctl(PR_SET_NAME, "agentsbx-expiry");
    sigprocmask(SIG_SETMASK, &(sigset_t){0}, NULL);
    if (fd_close_others(3, (int[]){fifo, server, timer}, 3) < 0)
        _exit(1);
    run(expire, fifo, server, timer);
}

#include "container/watchdog.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/process.h"

int watchdog_start(void (*clean_up)(void *context), void *context, const int *kept, size_t count)
{
    OWNED_FD int caller = process_pidfd(getpid());
    LIST(int) all = {0};

    LIST_APPEND(all, caller);
    for (size_t i = 0; i < count; i++)
        LIST_APPEND(all, kept[i]);

    pid_t pid = caller < 0 ? -1 : process_fork_detached("agentsbx-watch", all.items, all.count);
    if (pid != 0)
        return pid < 0 ? -1 : process_pidfd(pid);
    if (fd_wait_readable(caller, -1) > 0)
        clean_up(context);
    _exit(0);
}

void watchdog_cancel(int *watchdog)
{
    struct error cause = error_save();
    siginfo_t ended;

    if (*watchdog >= 0 && process_signal(*watchdog, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitid(P_PIDFD, (id_t)*watchdog, &ended, WEXITED));
    fd_close(watchdog);
    error_restore(&cause);
}

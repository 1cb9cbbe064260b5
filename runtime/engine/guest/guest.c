/* The process that spawns sessions. Each session is the subreaper of its command and outlives all
 * that descends from it, so an orphan comes here only when its session was killed. */
#include "engine/guest/guest.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/list.h"
#include "engine/guest/counters.h"
#include "engine/guest/processes.h"
#include "engine/guest/session.h"

enum { SESSION_LIMIT = 4096 };

static struct guest settings;
static int signals = -1;
static pid_t sessions[SESSION_LIMIT];

int guest_begin(const struct guest *guest)
{
    sigset_t all;

    if (counters_share_mark() < 0)
        return -1;
    settings = *guest;
    processes_set_spawner(getpid());
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    return signals < 0 ? error_errno("watch for signals") : signals;
}

static pid_t *slot_of(pid_t pid)
{
    FOR_EACH_IN_ARRAY(slot, sessions)
        if (*slot == pid)
            return slot;
    return NULL;
}

int guest_spawn_session(int socket)
{
    const int kept[] = {socket, settings.cgroup};
    pid_t *slot = slot_of(0);

    if (!slot)
        return error_new("the guest has %d sessions already", SESSION_LIMIT);

    pid_t pid = fork();
    if (pid == 0) {
        if (fd_close_others(STDERR_FILENO + 1, kept, ARRAY_SIZE(kept)) < 0)
            _exit(1);
        session_serve(&settings, socket, NULL);
    }
    if (pid < 0)
        return error_errno("start a session");
    *slot = pid;
    return 0;
}

static bool is_session(pid_t pid)
{
    return slot_of(pid);
}

void guest_reap(void)
{
    struct signalfd_siginfo received;
    bool orphans = false;
    int status;

    while (read(signals, &received, sizeof(received)) > 0)
        continue;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
        pid_t *slot = slot_of(pid);

        /* A session that was stopped could not kill its command at a deadline. */
        if (WIFSTOPPED(status)) {
            kill(pid, slot ? SIGCONT : SIGKILL);
            continue;
        }
        orphans |= !slot || status != 0;
        if (slot)
            *slot = 0;
    }
    if (orphans)
        processes_signal_descendants(getpid(), SIGKILL, is_session);
}

#include "base/process.h"

#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

enum {
    FIELD_AFTER_NAME = 3,
    PARENT_FIELD = 4,
    FLAGS_FIELD = 9,
    START_TIME_FIELD = 22,
    PENDING_FIELD = 31
};
/* PROC_USER_INIT_INO, fixed since Linux 3.8. */
#define HOST_USER_NAMESPACE_INODE 0xEFFFFFFDU

int process_read_stat(pid_t pid, string_list *stat)
{
    const char *line = file_read(AT_FDCWD, arena_printf("/proc/%d/stat", pid), 4096, NULL);

    if (!line)
        return -1;
    /* The name is the process's own choice, and may hold spaces and brackets. */
    const char *after_name = strrchr(line, ')');
    *stat = text_split(after_name ? after_name + 1 : "", " \n");
    return 0;
}

int process_stat_field(string_list stat, size_t field, uint64_t *value)
{
    if (field - FIELD_AFTER_NAME >= stat.count)
        return error_new("a process's stat file has no field %zu", field);
    return text_to_uint(stat.items[field - FIELD_AFTER_NAME], UINT64_MAX, value);
}

pid_t process_parent(pid_t pid)
{
    string_list stat;
    uint64_t parent;

    if (process_read_stat(pid, &stat) < 0 || process_stat_field(stat, PARENT_FIELD, &parent) < 0)
        return 0;
    return (pid_t)parent;
}

bool process_is_dying(pid_t pid)
{
    enum { PF_EXITING = 4 };
    uint64_t flags, pending;
    string_list stat;

    return process_read_stat(pid, &stat) < 0 || process_stat_field(stat, FLAGS_FIELD, &flags) < 0 ||
           process_stat_field(stat, PENDING_FIELD, &pending) < 0 || flags & PF_EXITING ||
           pending & 1U << (SIGKILL - 1);
}

int process_identify(pid_t pid, struct process_id *id)
{
    string_list stat;

    if (process_read_stat(pid, &stat) < 0 ||
        process_stat_field(stat, START_TIME_FIELD, &id->start_time) < 0)
        return -1;
    id->pid = pid;
    return 0;
}

int process_pidfd(pid_t pid)
{
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);

    return pidfd < 0 ? error_errno("open process %d", pid) : pidfd;
}

int process_open(struct process_id id)
{
    OWNED_FD int pidfd = process_pidfd(id.pid);
    struct process_id found;

    if (pidfd < 0 || process_identify(id.pid, &found) < 0) {
        /* EINVAL: the pid is unset, or now names a thread. */
        if (error_number() != ESRCH && error_number() != ENOENT && error_number() != EINVAL)
            return -1;
    } else if (found.start_time == id.start_time) {
        int ended = fd_wait_readable(pidfd, 0);

        if (ended <= 0)
            return ended < 0 ? -1 : fd_take(&pidfd);
    }
    errno = ESRCH;
    return error_errno("process %d", id.pid);
}

int process_signal(int pidfd, int signal)
{
    if (syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0) < 0)
        return error_errno("send signal %d", signal);
    return 0;
}

pid_t process_clone(uint64_t flags, int *cgroup)
{
    if (cgroup && *cgroup >= 0) {
        struct clone_args arguments = {.flags = flags | CLONE_INTO_CGROUP,
                                       .exit_signal = flags & CLONE_PARENT ? 0 : SIGCHLD,
                                       .cgroup = (uint64_t)*cgroup};
        pid_t pid = (pid_t)syscall(SYS_clone3, &arguments, sizeof(arguments));

        if (pid >= 0)
            return pid;
        /* Seccomp profiles around us deny clone3. If the cgroup is at fault, the move says so. */
        *cgroup = -1;
    }
    pid_t pid = (pid_t)syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL);
    return pid < 0 ? error_errno("clone") : pid;
}

pid_t process_fork_detached(const char *name, const int *kept, size_t count)
{
    sigset_t all;
    pid_t pid = fork();

    if (pid != 0)
        return pid < 0 ? error_errno("start %s", name) : pid;
    sigfillset(&all);
    log_close();
    prctl(PR_SET_NAME, name);
    if (sigprocmask(SIG_SETMASK, &all, NULL) < 0 || setsid() < 0 || chdir("/") < 0 ||
        fd_detach_stdio() < 0 || fd_close_others(STDERR_FILENO + 1, kept, count) < 0)
        _exit(1);
    return 0;
}

void process_move_aside(pid_t child)
{
    cpu_set_t others;

    if (sched_getaffinity(0, sizeof(others), &others) < 0)
        return;
    CPU_CLR((size_t)sched_getcpu(), &others);
    sched_setaffinity(child, sizeof(others), &others);
}

int process_reap(pid_t pid, int *status)
{
    if (TEMP_FAILURE_RETRY(waitpid(pid, status, 0)) < 0)
        return error_errno("wait for process %d", pid);
    return 0;
}

const char *process_describe_end(const char *words, int status)
{
    if (!WIFSIGNALED(status))
        return arena_printf("%s %d", words, WEXITSTATUS(status));

    const char *name = sigabbrev_np(WTERMSIG(status));
    return name ? arena_printf("killed by SIG%s", name)
                : arena_printf("killed by signal %d", WTERMSIG(status));
}

int process_exit_code(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void process_reset_signals(void)
{
    static const struct sigaction by_default;
    sigset_t none;

    /* glibc refuses the two signals that it keeps for itself, yet its posix_spawn ignores them. */
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, &by_default, NULL, NSIG / 8);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

bool process_in_user_namespace(void)
{
    /* No process gets back to the host's, so a yes still holds in a root that has no /proc. */
    static bool inside;
    struct stat status;

    inside = inside || (stat("/proc/self/ns/user", &status) == 0 &&
                        status.st_ino != HOST_USER_NAMESPACE_INODE);
    return inside;
}

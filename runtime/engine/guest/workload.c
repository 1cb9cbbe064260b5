#include "engine/guest/workload.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/channel.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "engine/credentials.h"
#include "engine/guest/counters.h"

struct workload {
    const struct guest *guest;
    const struct engine_job *job;
    int theirs[SESSION_LANES];
    int errors;
};

static int open_terminal(const struct session_run *run, int ends[2])
{
    const struct winsize size = {run->rows, run->columns, 0, 0};

    ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (ends[0] < 0 || unlockpt(ends[0]) < 0 || ioctl(ends[0], TIOCSWINSZ, &size) < 0)
        return -1;

    const char *name = ptsname(ends[0]);
    ends[1] = name ? open(name, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    return ends[1];
}

static int open_lane(struct workload *workload, const struct session_run *run, int number,
                     struct link *link)
{
    const struct oci_process *process = workload->job->process;
    enum lane_kind kind = run->lanes[number];
    int ends[2], ours = kind == LANE_INPUT;

    if ((process->terminal && number == STDIN_FILENO ? open_terminal(run, ends)
         : kind == LANE_BOTH ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                             : pipe2(ends, O_CLOEXEC)) < 0)
        return error_errno("make descriptor %d", number);
    workload->theirs[number] = ends[!ours];
    /* So that it can open /dev/stdout. One that is not given away still works as it is. */
    if (!workload->guest->single_user && fchown(ends[!ours], process->user.uid, (gid_t)-1) < 0)
        errno = 0;
    fcntl(ends[ours], F_SETFL, O_NONBLOCK);
    link_add_lane(link, number, ends[ours], kind != LANE_INPUT, kind != LANE_OUTPUT);
    return 0;
}

static int attach_descriptors(struct workload *workload)
{
    int *theirs = workload->theirs;

    /* First out of the way of the numbers that they are to have. */
    workload->errors = fcntl(workload->errors, F_DUPFD_CLOEXEC, SESSION_LANES);
    for (int fd = 0; fd < SESSION_LANES; fd++)
        theirs[fd] = fcntl(theirs[fd], F_DUPFD_CLOEXEC, SESSION_LANES);
    if (workload->job->process->terminal) {
        theirs[STDOUT_FILENO] = theirs[STDERR_FILENO] = theirs[STDIN_FILENO];
        if (ioctl(theirs[STDIN_FILENO], TIOCSCTTY, 0) < 0)
            return error_errno("take the terminal");
    }
    for (int fd = 0; fd < SESSION_LANES; fd++)
        if (theirs[fd] < 0)
            close(fd);
        else if (dup2(theirs[fd], fd) < 0)
            return error_errno("attach descriptor %d", fd);
    return fd_close_others(SESSION_LANES, &workload->errors, 1);
}

static int set_limits(const struct oci_process *process, uint64_t most_tasks)
{
    struct rlimit tasks;

    FOR_EACH(limit, process->rlimits)
        if (setrlimit(limit->type, &(struct rlimit){limit->soft, limit->hard}) < 0)
            return error_errno("process.rlimits: set %s", word_name(oci_rlimit_types, limit->type));
    if (getrlimit(RLIMIT_NPROC, &tasks) < 0 ||
        setrlimit(RLIMIT_NPROC, &(struct rlimit){MIN(tasks.rlim_cur, most_tasks),
                                                 MIN(tasks.rlim_max, most_tasks)}) < 0)
        return error_errno("limit the number of processes");
    return 0;
}

static int load_filter(const char *hex)
{
    size_t size = strlen(hex) / 2;
    unsigned char *code = arena_alloc(size);
    const struct sock_fprog program = {(unsigned short)(size / sizeof(struct sock_filter)),
                                       (void *)code};

    for (size_t i = 0; i < size; i++)
        code[i] = (unsigned char)strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) < 0)
        return error_errno("load the seccomp filter");
    return 0;
}

static int load_filters(const struct engine_job *job)
{
    FOR_EACH(filter, job->filters)
        if (load_filter(*filter) < 0)
            return -1;
    return 0;
}

/* A user namespace of the guest's shows the engine's one user under the workload's ids. */
static int rename_user(const struct oci_user *user)
{
    if (setresuid(0, 0, 0) < 0)
        return error_errno("become the engine's user");
    if (!user->uid && !user->gid)
        return 0;
    if (prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) < 0 || unshare(CLONE_NEWUSER) < 0)
        return error_errno("make a user namespace");
    file_write(AT_FDCWD, "/proc/self/setgroups", "deny");
    if (file_write(AT_FDCWD, "/proc/self/uid_map", arena_printf("%u 0 1", user->uid)) < 0)
        return -1;
    return file_write(AT_FDCWD, "/proc/self/gid_map", arena_printf("%u 0 1", user->gid));
}

static int enter_directory(const char *path)
{
    return chdir(path) < 0 ? error_errno("chdir to cwd (\"%s\") failed", path) : 0;
}

static int execute(struct workload *workload)
{
    const struct engine_job *job = workload->job;
    const struct oci_process *process = job->process;
    /* Either root or the user may be the one who is allowed in. */
    bool entered = chdir(process->cwd) == 0;
    uint64_t tasks =
        workload->guest->limits_by_user ? counters_user_limit(workload->guest->cgroup) : UINT64_MAX;

    if (setsid() < 0)
        return error_errno("start a session");
    if (file_write(workload->guest->cgroup, "cgroup.procs", arena_printf("%d", getpid())) < 0 ||
        attach_descriptors(workload) < 0 || set_limits(process, tasks) < 0 ||
        (workload->guest->single_user && rename_user(&process->user) < 0))
        return -1;
    umask(process->user.umask.set ? (mode_t)process->user.umask.value : 022);
    prctl(PR_SET_CHILD_SUBREAPER, job->reaps_orphans, 0, 0, 0);
    process_reset_signals();
    /* Without no_new_privs, loading a filter takes CAP_SYS_ADMIN. */
    if (process->no_new_privileges && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_errno("set no_new_privs");
    if ((!process->no_new_privileges && load_filters(job) < 0) ||
        engine_become(workload->guest->single_user ? NULL : &process->user, &job->capabilities) <
            0 ||
        (!entered && enter_directory(process->cwd) < 0) ||
        (process->no_new_privileges && load_filters(job) < 0))
        return -1;
    execve(job->program, (char *const *)process->args.items, (char *const *)process->env.items);
    return error_errno("exec %s", job->program);
}

static int run_child(void *context)
{
    struct workload workload = *(struct workload *)context;

    execute(&workload);
    channel_fail(workload.errors);
    _exit(1);
}

/* A new address space is slow under gVisor. But rename_user lets the workload trace the child. */
static pid_t start_child(struct workload *workload)
{
    static _Alignas(16) char stack[256 << 10];
    const struct guest *guest = workload->guest;
    uid_t own = getuid();

    /* gVisor counts root's processes with the one that became root, which must not be the agent's.
     */
    if (guest->limits_by_user && setresuid(own - 1, (uid_t)-1, (uid_t)-1) < 0)
        return -1;

    pid_t pid = clone(run_child, stack + sizeof(stack),
                      SIGCHLD | (guest->single_user ? 0 : CLONE_VM | CLONE_VFORK), workload);
    if (guest->limits_by_user && setresuid(own, (uid_t)-1, (uid_t)-1) < 0)
        _exit(1);
    return pid;
}

pid_t workload_start(const struct guest *guest, const struct engine_job *job,
                     const struct session_run *run, const int files[SESSION_LANES],
                     struct link *link)
{
    struct workload workload = {guest, job, .errors = -1};
    struct channel_message message;
    int ends[2];

    for (int fd = 0; fd < SESSION_LANES; fd++) {
        workload.theirs[fd] = run->lanes[fd] == LANE_FILE ? files[fd] : -1;
        if (run->lanes[fd] != LANE_NONE && run->lanes[fd] != LANE_FILE &&
            open_lane(&workload, run, fd, link) < 0)
            return -1;
    }
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno("make a pipe");

    OWNED_FD int errors = ends[0];
    workload.errors = ends[1];
    pid_t pid = start_child(&workload);
    if (pid < 0)
        error_errno("start a process");
    fd_close(&workload.errors);
    FOR_EACH_IN_ARRAY(fd, workload.theirs)
        fd_close(fd);
    return pid < 0 || channel_receive(errors, &message, NULL) < 0 ? -1 : pid;
}

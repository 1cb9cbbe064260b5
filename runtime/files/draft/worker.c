#include "files/draft/worker.h"

#include <grp.h>
#include <linux/openat2.h>
#include <linux/securebits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/nobody.h"
#include "base/process.h"
#include "base/safepath.h"
#include "base/task.h"
#include "base/text.h"
#include "base/tree.h"

enum { GIT_OUTPUT_LIMIT = 16 << 20 };

/* Any folder that exists, and that git has no use for. */
#define GIT_FOLDER_IN_REACH "/sys"

struct job {
    const struct draft *draft; /* only for its owner */
    uid_t uid;
    gid_t gid;
    int (*work)(void *context);
    void *context;
};

static int caller; /* a pidfd */
static const char *scratch, *host_git_folder;

/* There, capabilities count for the user's own files. */
static int enter_own_namespace(void)
{
    const char *uid_map = arena_printf("%1$u %1$u 1", geteuid());
    const char *gid_map = arena_printf("%1$u %1$u 1", getegid());

    if (unshare(CLONE_NEWUSER) < 0)
        return error_errno("make a user namespace");
    if (file_write(AT_FDCWD, "/proc/self/setgroups", "deny") < 0 ||
        file_write(AT_FDCWD, "/proc/self/uid_map", uid_map) < 0)
        return -1;
    return file_write(AT_FDCWD, "/proc/self/gid_map", gid_map);
}

/* Root can name a workspace below a folder that its owner, and so git, cannot enter. */
static int find_git_folder(const struct draft *draft)
{
    const char *path = draft->git_folder ?: path_under(draft->workspace, ".git");
    bool is_root = geteuid() == 0;

    if (is_root &&
        (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0))
        return error_errno("make a mount namespace");

    OWNED_FD int folder =
        safepath_resolve(AT_FDCWD, path, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    if (folder < 0)
        return 0;
    if (is_root && mount(fd_path(folder, NULL), GIT_FOLDER_IN_REACH, NULL, MS_BIND, NULL) < 0)
        return error_errno("mount %s", path);
    host_git_folder = is_root ? GIT_FOLDER_IN_REACH : path;
    return 0;
}

const char *worker_git_folder(void)
{
    return host_git_folder;
}

static int drop_privilege(const struct job *job)
{
    bool is_root = geteuid() == 0;

    if (!is_root && enter_own_namespace() < 0)
        return -1;
    /* Even as user 0, a program that it runs gets no capability. */
    if (prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED | SECBIT_KEEP_CAPS) < 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_errno("prctl");
    /* A user namespace may have no nobody, and may forbid setgroups. */
    if (is_root &&
        ((setgroups(0, NULL) < 0 && !process_in_user_namespace()) ||
         setresgid(job->gid, job->gid, job->gid) < 0 ||
         setresuid(job->uid, job->uid, job->uid) < 0) &&
        (job->uid != NOBODY || !process_in_user_namespace()))
        return error_errno("become user %u", job->uid);

    cap_t reading = cap_from_text("cap_dac_read_search=ep");
    int result = reading ? cap_set_proc(reading) : -1;
    cap_free(reading);
    return result < 0 || prctl(PR_SET_DUMPABLE, 0) < 0 ? error_errno("drop capabilities") : 0;
}

static int run_job(void *context)
{
    const struct job *job = context;
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setsid();
    umask(S_IRWXG | S_IRWXO);

    int result = (job->draft && find_git_folder(job->draft) < 0) || drop_privilege(job) < 0
                     ? -1
                     : job->work(job->context);
    if (result == 0 && (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        result = error_errno("write");

    struct error cause = error_save();
    if (scratch)
        tree_remove(AT_FDCWD, scratch);
    error_restore(&cause);
    return result;
}

int worker_run(const struct draft *draft, enum worker_user user, int (*work)(void *context),
               void *context)
{
    struct job job = {NULL, NOBODY, NOBODY, work, context};
    struct task task;

    if (user == WORKER_OWNER)
        job = (struct job){draft, draft->owner, draft->group, work, context};
    OWNED_FD int self = caller = process_pidfd(getpid());
    if (self < 0)
        return -1;
    fflush(stdout);
    return task_start(&task, run_job, &job) < 0 ? -1 : task_finish(&task);
}

bool worker_is_orphaned(void)
{
    return fd_wait_readable(caller, 0) > 0;
}

static void redirect(posix_spawn_file_actions_t *actions, int from, int to)
{
    if (from < 0)
        posix_spawn_file_actions_addopen(actions, to, "/dev/null", O_RDWR, 0);
    else
        posix_spawn_file_actions_adddup2(actions, from, to);
}

int git_start(struct git *git, const char *git_folder, const char *const *arguments, int in,
              int out)
{
    string_list env = text_split("GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null LC_ALL=C", " ");
    string_list argv =
        text_split("git -c core.hooksPath=/dev/null -c core.fsmonitor=false "
                   "-c core.protectNTFS=false -c gc.auto=0 -c maintenance.auto=false "
                   "-c fetch.fsckObjects=true -c protocol.file.allow=always",
                   " ");
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t unblocked;

    LIST_APPEND(env, arena_printf("PATH=%s", getenv("PATH") ?: "/usr/bin:/bin"));
    LIST_APPEND(env, arena_printf("GIT_DIR=%s", git_folder));
    while (*arguments)
        LIST_APPEND(argv, *arguments++);
    git->may_lose_reader = out == STDOUT_FILENO;
    git->errors = memfd_create("git", MFD_CLOEXEC);
    if (git->errors < 0)
        return error_errno("run git");
    posix_spawnattr_init(&unblocked);
    posix_spawnattr_setflags(&unblocked, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, "/");
    redirect(&actions, in, STDIN_FILENO);
    redirect(&actions, out, STDOUT_FILENO);
    redirect(&actions, git->errors, STDERR_FILENO);

    mode_t mask = umask(S_IWGRP | S_IWOTH);
    errno = posix_spawnp(&git->pid, "git", &actions, &unblocked, (char *const *)argv.items,
                         (char *const *)env.items);
    umask(mask);
    posix_spawn_file_actions_destroy(&actions);
    return errno ? error_errno("run git, which patches and commits need") : 0;
}

int git_finish(struct git *git)
{
    OWNED_FD int errors = fd_take(&git->errors);
    OWNED_FD int child = process_pidfd(git->pid);
    struct pollfd ends[] = {{.fd = child, .events = POLLIN}, {.fd = caller, .events = POLLIN}};
    int status;

    /* At SIGTERM git removes its locks. */
    if (child >= 0 && poll(ends, ARRAY_SIZE(ends), -1) > 0 && !ends[0].revents)
        process_signal(child, SIGTERM);
    if (process_reap(git->pid, &status) < 0)
        return -1;
    if (status == 0 || (git->may_lose_reader && process_exit_code(status) == 128 + SIGPIPE))
        return 0;
    return error_new(
        "git %s: %.400s", process_describe_end("failed with code", status),
        text_join(text_split(file_read_back(errors, GIT_OUTPUT_LIMIT, NULL) ?: "", "\n"), "; "));
}

char *git_output(const char *git_folder, const char *const *arguments)
{
    OWNED_FD int out = memfd_create("git", MFD_CLOEXEC);
    struct git git;

    if (out < 0)
        error_errno("run git");
    if (out < 0 || git_start(&git, git_folder, arguments, -1, out) < 0 || git_finish(&git) < 0)
        return NULL;

    const char *text = file_read_back(out, GIT_OUTPUT_LIMIT, NULL);
    return text ? text_trim(text) : NULL;
}

const char *git_make_scratch(const char *object_format)
{
    scratch = mkdtemp(arena_strdup("/tmp/agentsbx-git-XXXXXX"));
    if (!scratch) {
        error_errno("make a folder in /tmp");
        return NULL;
    }
    return git_output(scratch, GIT_ARGUMENTS("init", "--bare", "--template=", "--object-format",
                                             object_format))
               ? scratch
               : NULL;
}

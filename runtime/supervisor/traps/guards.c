#include "supervisor/traps/guards.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/safepath.h"
#include "base/task.h"
#include "base/text.h"
#include "linux/mount.h"
#include "linux/rootfs/rootfs.h"
#include "supervisor/stop.h"
#include "supervisor/supervisor.h"
#include "supervisor/traps/git_config_check.h"

enum { WHOLE_CPU = 1000, LOOKING_SHARE = 100, WRITER_TRIES = 200, WRITER_MILLISECONDS = 5 };

struct repair {
    const struct supervisor *supervisor;
    const struct guard *guard;
};

static int64_t processor_time(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static bool is_mount(int file)
{
    struct statx status;

    return statx(file, "", AT_EMPTY_PATH, 0, &status) == 0 &&
           status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/* From the top of its bind down. */
static string_list folders_above(const struct guard *guard)
{
    string_list folders = {0};

    for (const char *at = guard->path + guard->bind_length; at; at = strchr(at + 1, '/'))
        LIST_APPEND(folders, arena_copy(guard->path, (size_t)(at - guard->path)));
    return folders;
}

static int mount_again(void *context)
{
    const struct repair *repair = context;
    const struct supervisor *supervisor = repair->supervisor;
    struct oci_config config = {0};
    struct rootfs rootfs = {.config = &config, .root = supervisor->traps.guards.root};
    string_list folders = folders_above(repair->guard);

    if (chdir("/proc") < 0 || (rootfs.proc = open(".", O_PATH | O_CLOEXEC)) < 0 ||
        setns(supervisor->keeper_pidfd, CLONE_NEWNS | (geteuid() != 0 ? CLONE_NEWUSER : 0)) < 0 ||
        fchdir(rootfs.proc) < 0)
        return error_errno("enter the sandbox");
    FOR_EACH(path, folders)
        if (!is_mount(safepath_open(rootfs.root, *path, O_PATH)))
            LIST_APPEND(rootfs.pinned, *path);
    if (repair->guard->hidden)
        LIST_APPEND(config.linux.masked_paths, repair->guard->path);
    else
        LIST_APPEND(config.linux.readonly_paths, repair->guard->path);
    /* A mount reaches an engine's namespaces before it is made read-only. A second one is a copy of
     * the finished first. */
    if (supervisor->job.plan->engine.makes_namespaces && rootfs_restrict_paths(&rootfs) < 0)
        return -1;
    return rootfs_restrict_paths(&rootfs);
}

/* A descriptor or a hard link from before the new mount could still write. A lease is refused while
 * the file is open for writing, and no event tells when the host's editor has closed it. */
static int await_writers(int exposed)
{
    OWNED_FD int file = open(fd_path(exposed, NULL), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;

    for (int tries = 0; tries < WRITER_TRIES; tries++, poll(NULL, 0, WRITER_MILLISECONDS))
        if ((fcntl(file, F_SETLEASE, F_RDLCK) == 0 || errno != EAGAIN) &&
            fstat(exposed, &status) == 0 && status.st_nlink <= 1)
            return 0;
    return error_new("it is held open for writing, or has another name");
}

static int protect(struct supervisor *supervisor, const struct guard *guard)
{
    struct stat status;
    struct task task;

    if (fstat(guard->exposed, &status) < 0 || S_ISLNK(status.st_mode) ||
        (guard->trusted >= 0 && !S_ISREG(status.st_mode)))
        return error_new("it is now a link, or of another type");
    if (task_start(&task, mount_again, &(struct repair){supervisor, guard}) < 0 ||
        task_finish(&task) < 0)
        return -1;
    return S_ISREG(status.st_mode) ? await_writers(guard->exposed) : 0;
}

/* Nothing tells the host's lines from the workload's, so the config itself is judged. */
static void check_config(struct supervisor *supervisor, const struct guard *guard)
{
    int disabled = git_config_check(guard->exposed, guard->trusted);

    if (disabled < 0)
        supervisor_notice(supervisor, "check %.200s before you use git there: %s", guard->path,
                          error_message());
    if (disabled > 0)
        supervisor_notice(supervisor,
                          "%.200s was replaced during the run, and its new lines that could run a "
                          "program are now comments: on the host, restore those that are yours",
                          guard->path);
}

static void repair(struct supervisor *supervisor, struct guard *guard)
{
    OWNED_FD int file =
        safepath_open(supervisor->traps.guards.root, guard->path, O_PATH | O_NOFOLLOW);

    if (file < 0 || is_mount(file))
        return;
    fd_close(&guard->exposed);
    guard->exposed = fd_take(&file);
    if (supervisor->phase <= PHASE_RUNNING && protect(supervisor, guard) < 0) {
        violation_report(supervisor, "privileges", arena_printf("%.200s", guard->path), 1,
                         arena_printf("stopped, since %.200s was replaced and cannot be protected "
                                      "again, so check it on the host: %s",
                                      guard->path, error_message()));
        supervisor_stop(supervisor, END_SIGNALED);
    } else if (guard->trusted < 0) {
        supervisor_notice(supervisor, "the host replaced %.200s, which was %s here for a moment",
                          guard->path, guard->hidden ? "in view and writable" : "writable");
    } else if (supervisor->phase <= PHASE_RUNNING) {
        check_config(supervisor, guard);
    }
}

static void close_folders(struct guard_watch *watch)
{
    while (watch->folder_count)
        fd_close(&watch->folders[--watch->folder_count]);
}

/* Each signals once, and is opened anew since it may have been replaced too. inotify would add
 * milliseconds to the supervisor's exit. */
static void watch_folders(struct guard_watch *watch)
{
    string_list seen = {0};

    close_folders(watch);
    for (size_t i = 0; i < watch->count; i++) {
        string_list folders = folders_above(&watch->items[i]);

        FOR_EACH(path, folders) {
            if (text_listed(seen, *path))
                continue;
            LIST_APPEND(seen, *path);
            int folder = safepath_open(watch->root, *path, O_RDONLY | O_DIRECTORY);
            fcntl(folder, F_NOTIFY, DN_CREATE);
            watch->folders[watch->folder_count++] = folder;
        }
    }
}

static void on_change(void *context, short ready)
{
    struct supervisor *supervisor = context;
    struct guard_watch *watch = &supervisor->traps.guards;
    int64_t share = (int64_t)MAX(1, MIN(supervisor->job.policy->cpus, LOOKING_SHARE));
    int64_t began = processor_time();
    struct signalfd_siginfo signal;

    watch->change.fd = supervisor->phase <= PHASE_RUNNING ? watch->signals : -1;
    if (!ready || watch->change.fd < 0 || read(watch->signals, &signal, sizeof(signal)) < 0)
        return;
    watch_folders(watch);
    for (size_t i = 0; i < watch->count; i++)
        repair(supervisor, &watch->items[i]);
    /* The pause bounds the work that a stream of new files can cause. */
    watch->change.fd = -1;
    watch->change.due = clock_monotonic() + (processor_time() - began) * WHOLE_CPU / share;
}

/* The length of the deepest bind above a path, or 0. In a volume, the mount is on the overlay's own
 * entry, which the host cannot reach. */
static size_t bind_above(const struct supervisor_job *job, const char *path)
{
    const char *deepest = "";

    FOR_EACH(mount, job->config->mounts)
        if (oci_mount_is_bind(mount) && path_within(path, mount->destination) &&
            strlen(mount->destination) > strlen(deepest) && !text_equal(path, mount->destination))
            deepest = mount->destination;
    FOR_EACH(volume, job->plan->volumes)
        if (volume->lower && text_equal(volume->mount_point, deepest))
            return 0;
    return path[strlen(deepest)] == '/' ? strlen(deepest) : 0;
}

static bool is_git_config(const char *path)
{
    return strstr(path, ".git/") &&
           (text_ends_with(path, "/config") || text_ends_with(path, "/config.worktree"));
}

/* A path that was missing got no mount, and a link passed its own on. */
static bool needs_guard(int root, const char *path)
{
    OWNED_FD int file = safepath_open(root, path, O_PATH | O_NOFOLLOW);
    struct stat status;

    return fstat(file, &status) == 0 && !S_ISLNK(status.st_mode);
}

int guards_watch(struct supervisor *supervisor)
{
    const struct oci_linux *linux = &supervisor->job.config->linux;
    const string_list lists[] = {linux->readonly_paths, linux->masked_paths};
    struct guard_watch *watch = &supervisor->traps.guards;
    LIST(struct guard) guards = {0};
    size_t most_folders = 0;
    OWNED_FD int root = -1;
    sigset_t io;

    for (size_t hidden = 0; hidden < ARRAY_SIZE(lists); hidden++)
        FOR_EACH(path, lists[hidden]) {
            struct guard guard = {*path, bind_above(&supervisor->job, *path), hidden, -1, -1};

            if (!guard.bind_length || path_within(*path, "/sys") || path_within(*path, "/proc"))
                continue;
            if (root < 0 && (root = rootfs_open_for(supervisor->keeper, "/")) < 0)
                return -1;
            if (!needs_guard(root, *path))
                continue;
            if (!hidden && is_git_config(*path))
                guard.trusted = safepath_open(root, *path, O_PATH);
            most_folders += folders_above(&guard).count;
            LIST_APPEND(guards, guard);
        }
    if (!guards.count)
        return 0;
    sigemptyset(&io);
    sigaddset(&io, SIGIO);
    *watch = (struct guard_watch){guards.items, guards.count, fd_take(&root),
                                  arena_array(most_folders, sizeof(int)),
                                  .signals = signalfd(-1, &io, SFD_CLOEXEC | SFD_NONBLOCK)};
    if (watch->signals < 0)
        return error_errno("watch the hidden and read-only paths");
    loop_add(&supervisor->loop, &watch->change, on_change, supervisor);
    /* The host may have replaced one since it was mounted. */
    raise(SIGIO);
    on_change(supervisor, POLLIN);
    return 0;
}

void guards_conclude(struct supervisor *supervisor)
{
    struct guard_watch *watch = &supervisor->traps.guards;

    close_folders(watch);
    for (size_t i = 0; i < watch->count; i++) {
        struct guard *guard = &watch->items[i];

        /* With the keeper, the mounts have gone too. */
        if (fd_wait_readable(supervisor->keeper_pidfd, 0) == 0)
            repair(supervisor, guard);
        if (guard->trusted >= 0 && guard->exposed >= 0)
            check_config(supervisor, guard);
        fd_close(&guard->trusted);
        fd_close(&guard->exposed);
    }
    if (watch->count)
        fd_close(&watch->root);
}

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"
#include "supervisor/client.h"
#include "supervisor/supervisor.h"

enum { WHOLE_CPU = 1000, NAMES_IN_NOTICE = 8, IO_LIMIT = 4096 };

/* The keeper's report of the end. */
#define OWN_WRITES sizeof(struct keeper_message)

/* The sweep of folders that the run did not change gets this share of the run's own time. */
enum { SWEEP_SHARE = 20 };
#define SWEEP_LONGEST (2 * SECOND)

/* Under an engine the call goes ahead, once the container's supervisor knows that it must sweep. */
static void let_pass(struct supervisor *supervisor, uint64_t call)
{
    struct trap_watch *traps = &supervisor->traps;

    if (!traps->sweep.setid_made)
        traps->sweep.setid_made =
            !supervisor->job.is_exec ||
            supervisor_deliver_to_all(supervisor->job.state_dir, &CONTROL(CONTROL_SETID_MADE)) == 0;
    proxy_answer(traps->listener, call, traps->sweep.setid_made ? PROXY_CONTINUE : -EPERM);
}

static void start_proxy(struct trap_watch *traps, const struct seccomp_notif *call)
{
    int ends[2] = {-1, -1};

    traps->proxy = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (traps->proxy == 0)
        proxy_main(traps->listener, call, traps->own_mounts, ends[1]);
    fd_close(&ends[1]);
    if (traps->proxy < 0) {
        fd_close(&ends[0]);
        proxy_answer(traps->listener, call->id, -EAGAIN);
        return;
    }
    traps->proxied_call = call->id;
    traps->proxy_started = clock_monotonic();
    traps->proxy_end.fd = ends[0];
    traps->calls.fd = -1;
}

static void on_call(void *context, short ready)
{
    struct supervisor *supervisor = context;
    struct trap_watch *traps = &supervisor->traps;
    struct seccomp_notif call = {0};

    /* A hang-up: no process has the filter any more. */
    if (ready && !(ready & POLLIN))
        fd_close(&traps->listener);
    traps->calls.fd = traps->listener;
    if (!(ready & POLLIN) || ioctl(traps->listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return;
    if (supervisor->job.plan->setid == SETID_PREVENTED)
        start_proxy(traps, &call);
    else
        let_pass(supervisor, call.id);
}

static void report(struct supervisor *supervisor, const char *path, const char *what)
{
    if (supervisor->phase <= PHASE_DRAINING)
        violation_report(supervisor, "privileges", arena_printf("%.200s", path), 1,
                         arena_printf("%.200s %s", path, what));
}

/* An engine with namespaces of its own has the sandbox's root in a folder at the top of its own. */
static const char *as_the_sandbox_names(const struct supervisor *supervisor, const char *path)
{
    const char *below =
        supervisor->job.plan->engine.makes_namespaces ? strchr(path + 1, '/') : NULL;

    return below ?: path;
}

static void on_proxy_end(void *context, short ready)
{
    struct supervisor *supervisor = context;
    struct trap_watch *traps = &supervisor->traps;
    uint64_t cpus = MAX(1, MIN(supervisor->job.policy->cpus, WHOLE_CPU));
    char path[PATH_MAX] = "";
    int status;

    (void)ready;
    if (read(traps->proxy_end.fd, path, sizeof(path) - 1) > 0)
        report(supervisor, as_the_sandbox_names(supervisor, path),
               "did not get its set-id bit, since a user of the host could gain privileges by it; "
               "such files can be made in /tmp");
    fd_close(&traps->proxy_end.fd);
    process_reap(traps->proxy, &status);
    /* This reaches the caller only if the proxy died without an answer. */
    proxy_answer(traps->listener, traps->proxied_call, -EPERM);
    /* The pause before the next call keeps the proxies within the sandbox's `cpus`. */
    traps->calls.due = traps->proxy_started +
                       (clock_monotonic() - traps->proxy_started) * WHOLE_CPU / (int64_t)cpus;
}

static uint64_t mount_id(int fd)
{
    struct statx status;

    return statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &status) < 0 ? 0 : status.stx_mnt_id;
}

/* Where a bind covers a volume's mount point, the mount there is not the volume's. */
static void note_own_mount(struct trap_watch *traps, int root, const struct volume *volume,
                           bool is_copied)
{
    const char *mount_point = volume->mount_point;
    OWNED_FD int top = safepath_open(root, mount_point, O_PATH);
    bool is_own = mount_id(top) != 0;
    struct stat status;

    FOR_EACH(bind, traps->sweep.binds)
        is_own &= mount_id(bind->fd) != mount_id(top) &&
                  !path_within(mount_point, path_clean(bind->path));
    if (is_own)
        LIST_APPEND(traps->own_mounts, mount_id(top));
    /* An engine's copy has another id. A folder of the host's has no device to itself. */
    if (is_own && is_copied && volume->backing != BACKING_FOLDER && fstat(top, &status) == 0)
        LIST_APPEND(traps->own_mounts, EVERY_MOUNT_OF(status.st_dev));
}

static bool add_written(const char *pid, struct written *written)
{
    const char *io = file_read(AT_FDCWD, arena_printf("/proc/%s/io", pid), IO_LIMIT, NULL) ?: "";
    const char *anywhere = strstr(io, "\nwchar:"), *to_disk = strstr(io, "\nwrite_bytes:");

    if (!anywhere || !to_disk)
        return false;
    written->anywhere += strtoull(strchr(anywhere, ':') + 1, NULL, 10);
    written->to_disk += strtoull(strchr(to_disk, ':') + 1, NULL, 10);
    return true;
}

/* Of the keeper and its children. Before the start that is the one which built the sandbox. */
static bool read_written(const struct supervisor *supervisor, struct written *written)
{
    const char *keeper = arena_printf("%d", supervisor->keeper);
    const char *children = file_read(
        AT_FDCWD, arena_printf("/proc/%s/task/%s/children", keeper, keeper), IO_LIMIT, NULL);
    string_list pids = text_split(children ?: "", " ");
    bool known = add_written(keeper, written);

    FOR_EACH(pid, pids)
        known &= add_written(*pid, written);
    return known;
}

static uint64_t printed(const struct relay *relay)
{
    return relay->output ? output_counts(relay->output).bytes : 0;
}

/* Whether the command wrote more than its output. A user may not read a keeper's counters. */
static void note_writes(struct supervisor *supervisor)
{
    struct trap_watch *traps = &supervisor->traps;
    uint64_t output = printed(&supervisor->streams.out) + printed(&supervisor->streams.err);
    struct written now = {0};

    traps->sweep.writes_unknown = !read_written(supervisor, &now);
    traps->sweep.written = !traps->sweep.writes_unknown &&
                           (now.to_disk != traps->written.to_disk ||
                            now.anywhere - traps->written.anywhere > output + OWN_WRITES);
}

int traps_watch(struct supervisor *supervisor)
{
    const struct plan *plan = supervisor->job.plan;
    struct trap_watch *traps = &supervisor->traps;
    bool prevented = plan->setid == SETID_PREVENTED;

    loop_add(&supervisor->loop, &traps->calls, on_call, supervisor);
    loop_add(&supervisor->loop, &traps->proxy_end, on_proxy_end, supervisor);
    traps->calls.fd = traps->listener;
    if (!supervisor->job.is_exec && guards_watch(supervisor) < 0)
        return -1;
    if (plan->setid == SETID_IGNORED || (supervisor->job.is_exec && !prevented))
        return 0;

    /* The binds are opened now, since the workload can rename the folders above them. */
    OWNED_FD int root = open(arena_printf("/proc/%d/root", supervisor->keeper), O_PATH | O_CLOEXEC);
    if (root < 0)
        return error_errno("open the sandbox's root");
    if (sweep_open(&traps->sweep, root, plan->host_binds) < 0)
        return -1;
    if (prevented)
        read_written(supervisor, &traps->written);
    traps->sweep.for_autorun = prevented;
    traps->sweep.setid_made = plan->setid == SETID_SWEPT;
    FOR_EACH(volume, plan->volumes)
        if (prevented)
            note_own_mount(traps, root, volume, plan->engine.makes_namespaces);
    return 0;
}

static void tell_autorun(struct supervisor *supervisor, string_list paths)
{
    string_list shown = {0};

    FOR_EACH(path, paths)
        if (shown.count < NAMES_IN_NOTICE)
            LIST_APPEND(shown, arena_printf("%.200s", *path));
    supervisor_notice(supervisor,
                      "the host's tools may run these new or changed files unasked, so read them "
                      "before you use their folder: %s%s",
                      text_join(shown, ", "), paths.count > shown.count ? " and more" : "");
}

void traps_conclude(struct supervisor *supervisor)
{
    struct trap_watch *traps = &supervisor->traps;
    int64_t ran = supervisor->started ? supervisor->ended_at - supervisor->started : 0;

    if (traps->proxy_end.fd >= 0 && fd_wait_readable(traps->proxy_end.fd, 0) > 0)
        on_proxy_end(supervisor, POLLIN);
    /* The children of an exec live on, and still need answers. */
    if (!supervisor->job.is_exec) {
        fd_close(&traps->listener);
        traps->calls.fd = -1;
    }

    guards_conclude(supervisor);
    if (traps->sweep.for_autorun)
        note_writes(supervisor);

    struct sweep_result found = sweep_run(&traps->sweep, MIN(ran / SWEEP_SHARE, SWEEP_LONGEST));
    FOR_EACH(path, found.disarmed)
        report(
            supervisor, *path,
            traps->sweep.for_autorun
                ? "has changed during the run, and so has lost its set-id bit"
                : "has lost its set-id bit or capabilities, by which a user of the host could gain "
                  "privileges; the operator can keep them with privileges=engine");
    if (found.failed)
        report(supervisor, found.failed, "could not be cleared of set-id files: check it yourself");
    if (found.unfinished)
        supervisor_notice(supervisor,
                          "%.200s is too large to search for files that the host's tools would run "
                          "unasked: review what has changed there, or use --draft",
                          found.unfinished);
    if (found.autorun.count)
        tell_autorun(supervisor, found.autorun);
}

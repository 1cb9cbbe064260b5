/* The sampled `disk`. A file system's growth is cheap to read but may be anyone's, so it only says
 * when to measure. A child does that, and so no deadline waits for it. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "supervisor/client.h"
#include "supervisor/disk/measure.h"
#include "supervisor/stop.h"
#include "supervisor/supervisor.h"

/* While the sandbox is busy, we look before a fast writer could reach the limit. */
enum { FASTEST_BYTES_PER_NANOSECOND = 4 };
#define SHORTEST_INTERVAL (10 * MILLISECOND)
#define LONGEST_INTERVAL (250 * MILLISECOND)
/* A neighbour that deletes can hide growth, so we also measure unprompted, in a small share of the
 * time. */
#define ROUTINE_INTERVAL (5 * SECOND)
enum { ROUTINE_SHARE = 20 };

/* For the files that `create` made, in /dev above all, in the same clock tick as the start. */
enum { OWN_FILES_BYTES = 32 * DISK_BYTES_PER_FILE };

struct measurement {
    uint64_t added;
    char failure[200];
};

static _Noreturn void walk(const struct supervisor *supervisor, int answer)
{
    const struct disk_watch *disk = &supervisor->disk;
    uint64_t limit = supervisor->job.policy->disk;
    struct measurement result = {0};
    LIST(int) kept = {0};

    /* A rootless user can read the files of its other ids only from inside. */
    if (supervisor->users >= 0 && geteuid() != 0)
        setns(supervisor->users, CLONE_NEWUSER);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "agentsbx-disk");
    LIST_APPEND(kept, answer);
    LIST_APPEND(kept, disk->baseline);
    FOR_EACH(place, disk->mounts)
        LIST_APPEND(kept, place->fd);
    if (fd_close_others(0, kept.items, kept.count) < 0 ||
        disk_measure(&disk->mounts, supervisor->job.cgroup, disk->baseline, limit + OWN_FILES_BYTES,
                     &result.added) < 0)
        snprintf(result.failure, sizeof(result.failure), "%.199s", error_message());
    result.added -= MIN(result.added, OWN_FILES_BYTES);

    /* Exact space counts too, with a margin so that merely filling it doesn't end the run. */
    uint64_t exact = exact_space_of(supervisor->keeper, limit).used;
    result.added += exact - MIN(exact, limit / 16);
    _exit(write(answer, &result, sizeof(result)) < 0);
}

/* One that cannot start now is tried again at the next sample. */
static void begin_walk(struct supervisor *supervisor)
{
    struct disk_watch *disk = &supervisor->disk;
    int ends[2];

    if (disk->baseline < 0)
        disk->baseline = memfd_create("baseline", MFD_CLOEXEC);
    if (disk->baseline < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return;
    OWNED_FD int ours = ends[0];
    OWNED_FD int its = ends[1];
    pid_t walker = fork();

    if (walker == 0)
        walk(supervisor, its);
    if (walker < 0)
        return;
    disk->walker = walker;
    disk->measured.fd = fd_take(&ours);
    disk->walk_began = clock_monotonic();
    disk->growth = 0;
    disk->ran_since_walk = false;
}

static void end_walk(struct disk_watch *disk)
{
    OWNED_FD int walker = disk->walker ? process_pidfd(disk->walker) : -1;

    /* One that is stuck in a file system is left to die there. */
    if (walker >= 0 && process_signal(walker, SIGKILL) == 0 && fd_wait_readable(walker, 1000) > 0)
        waitpid(disk->walker, NULL, 0);
    fd_close(&disk->measured.fd);
    disk->walker = 0;
}

static void stop_all(struct supervisor *supervisor, const char *detail, const char *text)
{
    struct control_message notice = {.kind = CONTROL_NOTICE, .value = END_DISK, .key = "disk"};

    snprintf(notice.detail, sizeof(notice.detail), "%s", detail);
    snprintf(notice.text, sizeof(notice.text), "%s", text);
    supervisor_tell_all(supervisor->job.state_dir, &notice);
    supervisor_stop(supervisor, END_DISK);
    violation_report(supervisor, "disk", detail, 1, text);
}

static void on_measured(void *context, short ready)
{
    struct supervisor *supervisor = context;
    struct disk_watch *disk = &supervisor->disk;
    const char *setting = violation_setting(supervisor, "disk");
    struct measurement result;

    (void)ready;
    if (read(disk->measured.fd, &result, sizeof(result)) != sizeof(result))
        result = (struct measurement){.failure = "the measuring process was killed"};
    end_walk(disk);
    disk->added = result.added;
    disk->walk_took = clock_monotonic() - disk->walk_began;
    if (supervisor->phase != PHASE_RUNNING)
        return;
    if (result.failure[0])
        stop_all(supervisor, "not measurable",
                 arena_printf("stopped: %s cannot be checked: %s", setting, result.failure));
    else if (result.added > supervisor->job.policy->disk)
        stop_all(supervisor, "exceeded",
                 arena_printf("stopped: the sandbox wrote more than %s", setting));
}

void disk_watch(struct supervisor *supervisor)
{
    supervisor->disk.baseline = -1;
    loop_add(&supervisor->loop, &supervisor->disk.measured, on_measured, supervisor);
}

int disk_start(struct supervisor *supervisor)
{
    const struct supervisor_job *job = &supervisor->job;

    if (job->exec_name || job->policy->disk == POLICY_NONE)
        return 0;
    if (writable_mounts_find(supervisor->keeper, job->config, job->policy->disk,
                             &supervisor->disk.mounts) < 0)
        return error_wrap("cannot enforce disk");
    return 0;
}

int64_t disk_interval(const struct supervisor *supervisor)
{
    const struct disk_watch *disk = &supervisor->disk;
    uint64_t limit = supervisor->job.policy->disk;
    uint64_t left = limit - MIN(limit, disk->added + disk->growth);

    if (!disk->mounts.count)
        return SECOND;
    return MAX(SHORTEST_INTERVAL,
               (int64_t)MIN(left / FASTEST_BYTES_PER_NANOSECOND, (uint64_t)LONGEST_INTERVAL));
}

static bool walk_is_due(const struct supervisor *supervisor)
{
    const struct disk_watch *disk = &supervisor->disk;
    int64_t since = clock_monotonic() - disk->walk_began;

    if (disk->walker || !disk->ran_since_walk || since < 2 * disk->walk_took)
        return false;
    return !disk->walk_began || disk->added + disk->growth > supervisor->job.policy->disk ||
           since > MAX(ROUTINE_INTERVAL, ROUTINE_SHARE * disk->walk_took);
}

int64_t disk_sample(struct supervisor *supervisor, bool ran, bool busy)
{
    struct disk_watch *disk = &supervisor->disk;
    uint64_t growth = writable_mounts_growth(&disk->mounts);

    /* While it doesn't run, all growth is a neighbour's. */
    disk->growth += ran ? growth : 0;
    disk->ran_since_walk |= ran;
    if (disk->mounts.count && walk_is_due(supervisor))
        begin_walk(supervisor);
    /* A writer that waits a moment for the disk is not idle. */
    if (busy || (ran && growth))
        disk->idle_from = clock_monotonic() + SECOND;
    return clock_monotonic() < disk->idle_from ? disk_interval(supervisor) : SECOND;
}

void disk_stop(struct supervisor *supervisor)
{
    end_walk(&supervisor->disk);
    writable_mounts_close(&supervisor->disk.mounts);
    fd_close(&supervisor->disk.baseline);
}

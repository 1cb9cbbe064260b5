#include "supervisor/disk/measure.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "supervisor/disk/walk.h"

/* This file is in the state folder while a measurement, and not `pause`, has frozen the sandbox. */
#define FREEZE_MARK "measuring"

int64_t disk_usage_advance(struct disk_usage *usage, struct space now)
{
    int64_t bytes = now.bytes - usage->sample.bytes, files = now.files - usage->sample.files;

    usage->growth.bytes += bytes;
    usage->growth.files += files;
    usage->sample = now;
    return bytes + files * DISK_BYTES_PER_FILE;
}

static ino_t pid_namespace(const char *pid)
{
    struct stat status;

    return stat(arena_printf("/proc/%s/ns/pid", pid), &status) < 0 ? 0 : status.st_ino;
}

/* Without a cgroup, they are the processes in the keeper's pid namespace. */
static pid_list list_processes(const struct measure_job *job)
{
    string_list names = {0};
    pid_list pids = {0};
    uint64_t pid;

    if (job->cgroup->layout != CGROUP_NONE) {
        cgroup_processes(job->cgroup, &pids);
        return pids;
    }
    ino_t sandbox = pid_namespace(arena_printf("%d", job->keeper));
    dir_list(AT_FDCWD, "/proc", &names);
    FOR_EACH(name, names)
        if (sandbox && text_to_uint(*name, INT32_MAX, &pid) == 0 && pid_namespace(*name) == sandbox)
            LIST_APPEND(pids, (pid_t)pid);
    return pids;
}

/* No walk is made before the start, which would delay it. So the first one works out the baseline:
 * the sandbox has added no more than the files that changed, nor than its file systems grew. */
static int64_t find_baseline(const struct walk_result *found, struct space growth)
{
    int64_t grown = growth.bytes + MAX(growth.files, 0) * DISK_BYTES_PER_FILE + found->new_remote -
                    found->volumes.changed;

    return found->shared.all - (found->shared.changed ? MIN(found->shared.changed, grown) : 0);
}

static void conclude(const struct walk_result *found, struct disk_usage *usage)
{
    usage->added =
        found->volumes.all + MIN(found->shared.changed, found->shared.all - usage->baseline);
    usage->unexplained = usage->growth.bytes - usage->added - usage->neighbours;
    usage->holds_unseen = found->holds_unseen;
    if (!found->holds_unseen || usage->unexplained < 0)
        usage->neighbours += usage->unexplained;
}

/* The state folder's lock keeps out `pause`, `exec` and checkpoints. False if the sandbox is not
 * ours to thaw: it is paused, or it has no freezer. */
static bool freeze(const struct measure_job *job, int *lock)
{
    if (job->kind != MEASURE_DECIDING || !cgroup_folder(job->cgroup, "freezer"))
        return false;
    *lock = openat(job->state_dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*lock < 0 || flock(*lock, LOCK_EX) < 0 || cgroup_is_frozen(job->cgroup))
        return false;
    mknodat(job->state_dir, FREEZE_MARK, S_IFREG | 0600, 0);
    cgroup_freeze(job->cgroup, true);
    return true;
}

void disk_measure_thaw(const struct cgroup *cgroup, int state_dir)
{
    if (faccessat(state_dir, FREEZE_MARK, F_OK, 0) == 0)
        cgroup_freeze(cgroup, false);
    unlinkat(state_dir, FREEZE_MARK, 0);
}

bool disk_measure_is_paused(const struct cgroup *cgroup, int state_dir)
{
    /* The measurement may end between the first two looks. */
    return cgroup_is_frozen(cgroup) && faccessat(state_dir, FREEZE_MARK, F_OK, 0) < 0 &&
           cgroup_is_frozen(cgroup);
}

int disk_measure(const struct measure_job *job, struct disk_usage *usage)
{
    OWNED_FD int lock = -1;
    bool frozen = freeze(job, &lock);
    struct walk_result found;

    disk_usage_advance(usage, writable_mounts_shared(job->mounts));
    if (walk_mounts(job->mounts, list_processes(job), &found) < 0)
        return -1;

    struct disk_usage after = *usage;
    int64_t meanwhile = disk_usage_advance(&after, writable_mounts_shared(job->mounts));
    if (frozen && cgroup_is_frozen(job->cgroup))
        usage->sample = after.sample;
    if (!usage->has_baseline) {
        usage->baseline = find_baseline(&found, usage->growth);
        usage->has_baseline = job->kind != MEASURE_ROUTINE || llabs(meanwhile) <= job->tolerance;
    }
    conclude(&found, usage);
    if (frozen && usage->added <= job->allowed)
        disk_measure_thaw(job->cgroup, job->state_dir);
    return 0;
}

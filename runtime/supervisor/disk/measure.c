#include "supervisor/disk/measure.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"

enum { BASELINE_LIMIT = 1 << 20 };

struct file {
    uint64_t device, inode, size;
};

struct walk {
    const struct writable_mounts *mounts;
    const struct writable_mount *place;
    LIST(struct file) old; /* sorted, unless this walk is the first and collects them */
    bool first;
    void *seen;        /* a tree of the changed files, since one can have many names */
    uint64_t assigned; /* of the file systems' growth, to old files of unknown size */
    uint64_t added, limit;
};

static int compare_files(const void *left_file, const void *right_file)
{
    const struct file *left = left_file, *right = right_file;

    if (left->device != right->device)
        return left->device < right->device ? -1 : 1;
    return left->inode < right->inode ? -1 : left->inode > right->inode;
}

static bool is_since_start(const struct walk *walk, struct statx_timestamp time)
{
    return time.tv_sec * SECOND + time.tv_nsec >= walk->mounts->since;
}

static uint64_t growth_since_start(const struct walk *walk)
{
    FOR_EACH(place, *walk->mounts) {
        if (place->polled && place->device == walk->place->device) {
            uint64_t used = filesystem_used(place->fd);

            return used - MIN(used, place->first_used);
        }
    }
    return UINT64_MAX;
}

/* Of an old file that has changed. If that was before we first saw it, it has grown by no more than
 * its file system has. */
static uint64_t size_at_start(struct walk *walk, const struct file *file)
{
    const struct file *known =
        walk->first || !walk->old.count
            ? NULL
            : bsearch(file, walk->old.items, walk->old.count, sizeof(*file), compare_files);

    if (known)
        return known->size;
    uint64_t growth = growth_since_start(walk);
    if (growth == UINT64_MAX && walk->first)
        return file->size;
    uint64_t grown = MIN(file->size, growth - MIN(growth, walk->assigned));

    walk->assigned += grown;
    return file->size - grown;
}

static bool is_new_to_walk(struct walk *walk, const struct file *file)
{
    return !tfind(file, &walk->seen, compare_files) &&
           tsearch(arena_copy(file, sizeof(*file)), &walk->seen, compare_files);
}

static void charge(struct walk *walk, const struct statx *status)
{
    struct file file = {makedev(status->stx_dev_major, status->stx_dev_minor), status->stx_ino,
                        MAX(status->stx_blocks * S_BLKSIZE, DISK_BYTES_PER_FILE)};
    uint64_t before = file.size;

    if (is_since_start(walk, status->stx_ctime)) {
        /* Device nodes are the runtime's own, but anyone can make a whiteout. */
        if (status->stx_rdev_major || !is_new_to_walk(walk, &file))
            return;
        if ((status->stx_mask & STATX_BTIME) && is_since_start(walk, status->stx_btime))
            before = 0;
        else if (walk->place->first_size.set)
            before = walk->place->first_size.value;
        else
            before = size_at_start(walk, &file);
    }
    walk->added += file.size - MIN(file.size, before);
    file.size = before;
    if (walk->first && before && walk->old.count < BASELINE_LIMIT)
        LIST_APPEND(walk->old, file);
}

static int describe(int dir, const char *name, int flags, struct statx *status)
{
    return statx(dir, name, flags | AT_NO_AUTOMOUNT, STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID,
                 status);
}

static int walk_folder(struct walk *walk, int parent, const char *name, uint64_t mount, int depth)
{
    OWNED_FD int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    OWNED_DIR DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    struct statx status;

    /* One that has gone is empty, and one that is closed to us is closed to the sandbox. */
    if (!folder)
        return errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == EIO
                   ? error_errno("open a folder")
                   : 0;
    fd_take(&fd);
    for (const struct dirent *entry; walk->added <= walk->limit && (entry = readdir(folder));) {
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..") ||
            describe(dirfd(folder), entry->d_name, AT_SYMLINK_NOFOLLOW, &status) < 0 ||
            status.stx_mnt_id != mount)
            continue;
        charge(walk, &status);
        if (!S_ISDIR(status.stx_mode))
            continue;
        if (depth == DISK_DEPTH_LIMIT)
            return error_new("its folders are nested more than %d deep", DISK_DEPTH_LIMIT);
        if (walk_folder(walk, dirfd(folder), entry->d_name, mount, depth + 1) < 0)
            return -1;
    }
    return 0;
}

/* Among a process's links in /proc to the files that it has open or mapped. */
static void charge_deleted(struct walk *walk, const char *path)
{
    OWNED_DIR DIR *links = opendir(path);
    struct statx status;

    for (const struct dirent *entry; links && (entry = readdir(links));) {
        if (describe(dirfd(links), entry->d_name, AT_STATX_DONT_SYNC, &status) < 0 ||
            status.stx_nlink || !S_ISREG(status.stx_mode))
            continue;
        FOR_EACH(place, *walk->mounts) {
            walk->place = place;
            if (place->mount == status.stx_mnt_id)
                charge(walk, &status);
        }
    }
}

static void charge_process(struct walk *walk, pid_t pid)
{
    string_list threads = {0};

    charge_deleted(walk, arena_printf("/proc/%d/map_files", pid));
    dir_list(AT_FDCWD, arena_printf("/proc/%d/task", pid), &threads);
    FOR_EACH(thread, threads) {
        long id = strtol(*thread, NULL, 10);

        /* A thread can have descriptors of its own. */
        if (id == pid || syscall(SYS_kcmp, pid, id, KCMP_FILES, 0, 0) != 0)
            charge_deleted(walk, arena_printf("/proc/%d/task/%ld/fd", pid, id));
    }
}

static int load_baseline(struct walk *walk, int baseline)
{
    off_t size = lseek(baseline, 0, SEEK_END);

    walk->first = size == 0;
    if (walk->first)
        return 0;
    walk->old.items = mmap(NULL, (size_t)size, PROT_READ, MAP_SHARED, baseline, 0);
    walk->old.count = (size_t)size / sizeof(struct file);
    return walk->old.items == MAP_FAILED ? error_errno("read the baseline") : 0;
}

static int save_baseline(struct walk *walk, int baseline)
{
    /* So that it is never empty. */
    LIST_APPEND(walk->old, (struct file){0});
    qsort(walk->old.items, walk->old.count, sizeof(struct file), compare_files);
    return fd_write_all(baseline, walk->old.items, walk->old.count * sizeof(struct file));
}

int disk_measure(const struct writable_mounts *mounts, const struct cgroup *cgroup, int baseline,
                 uint64_t limit, uint64_t *added)
{
    struct walk walk = {.mounts = mounts, .limit = limit};
    pid_list pids = {0};
    struct statx status;

    if (load_baseline(&walk, baseline) < 0)
        return -1;
    FOR_EACH(place, *mounts) {
        walk.place = place;
        if (describe(place->fd, "", AT_EMPTY_PATH, &status) < 0)
            continue;
        charge(&walk, &status);
        if (S_ISDIR(status.stx_mode) &&
            walk_folder(&walk, place->fd, ".", status.stx_mnt_id, 0) < 0)
            return -1;
    }
    cgroup_processes(cgroup, &pids);
    FOR_EACH(pid, pids)
        charge_process(&walk, *pid);
    *added = walk.added;
    return walk.first ? save_baseline(&walk, baseline) : 0;
}

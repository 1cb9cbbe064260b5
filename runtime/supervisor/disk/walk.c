#include "supervisor/disk/walk.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"

struct file_id {
    uint64_t device, inode;
};

struct walk {
    const struct writable_mounts *mounts;
    void *seen; /* a tree of the file_ids that could turn up twice */
    struct walk_result *result;
};

static int compare_ids(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct file_id));
}

static bool is_since_start(const struct walk *walk, struct statx_timestamp time)
{
    return time.tv_sec * SECOND + time.tv_nsec >= walk->mounts->since;
}

/* False if the file was counted before. */
static bool count(struct walk *walk, const struct writable_mount *mount, const struct statx *status)
{
    struct file_id id = {makedev(status->stx_dev_major, status->stx_dev_minor), status->stx_ino};
    int64_t size = (int64_t)MAX(status->stx_blocks * S_BLKSIZE, DISK_BYTES_PER_FILE);
    bool changed = is_since_start(walk, status->stx_ctime);
    struct file_sizes *sizes =
        mount->kind == MOUNT_VOLUMES ? &walk->result->volumes : &walk->result->shared;

    if (changed || status->stx_nlink != 1 || S_ISDIR(status->stx_mode)) {
        if (tfind(&id, &walk->seen, compare_ids))
            return false;
        tsearch(arena_copy(&id, sizeof(id)), &walk->seen, compare_ids);
    }
    sizes->all += size;
    sizes->changed += changed ? size : 0;
    if (mount->kind == MOUNT_REMOTE && (status->stx_mask & STATX_BTIME) &&
        is_since_start(walk, status->stx_btime))
        walk->result->new_remote += size;
    return true;
}

static int describe(int dir, const char *name, int flags, struct statx *status)
{
    return statx(dir, name, flags | AT_NO_AUTOMOUNT, STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID,
                 status);
}

static int walk_folder(struct walk *walk, const struct writable_mount *mount, int parent,
                       const char *name, uint64_t mount_id, int depth)
{
    OWNED_FD int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    OWNED_DIR DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    struct statx status;

    /* A folder that has gone is empty, and one that we may not open the sandbox may not either. */
    if (!folder)
        return errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == EIO
                   ? error_errno("open a folder")
                   : 0;
    fd_take(&fd);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..") ||
            describe(dirfd(folder), entry->d_name, AT_SYMLINK_NOFOLLOW, &status) < 0 ||
            status.stx_mnt_id != mount_id || !count(walk, mount, &status) ||
            !S_ISDIR(status.stx_mode))
            continue;
        if (depth == DISK_DEPTH_LIMIT)
            return error_new("its folders are nested more than %d deep", DISK_DEPTH_LIMIT);
        if (walk_folder(walk, mount, dirfd(folder), entry->d_name, mount_id, depth + 1) < 0)
            return -1;
    }
    return 0;
}

/* Follows a link in /proc, and counts the file if it is a deleted one on a writable mount. */
static int count_held(struct walk *walk, int dir, const char *link, struct statx *status)
{
    if (describe(dir, link, AT_STATX_DONT_SYNC, status) < 0)
        return -1;
    if (status->stx_nlink)
        return 0;
    FOR_EACH(mount, *walk->mounts)
        if (mount->id == status->stx_mnt_id && mount->kind != MOUNT_TMPFS)
            count(walk, mount, status);
    return 0;
}

static bool has_descriptors_in_flight(int thread, const char *socket)
{
    struct arena_block *mark = arena_mark();
    const char *info = file_read(thread, arena_printf("fdinfo/%s", socket), 4096, NULL);
    bool found = info && strstr(info, "scm_fds: ") && !strstr(info, "scm_fds: 0\n");

    arena_release(mark);
    return found;
}

static void count_descriptors(struct walk *walk, int thread)
{
    int fd = openat(thread, "fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    OWNED_DIR DIR *links = fd < 0 ? NULL : fdopendir(fd);
    struct statx status;

    for (const struct dirent *entry; links && (entry = readdir(links));)
        if (count_held(walk, fd, entry->d_name, &status) == 0 && S_ISSOCK(status.stx_mode) &&
            has_descriptors_in_flight(thread, entry->d_name))
            walk->result->holds_unseen = true;
}

/* Only root may follow the links in map_files. */
static void count_mapping(struct walk *walk, int thread, const char *line)
{
    char *rest, link[64];
    unsigned long start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
    struct statx status;

    snprintf(link, sizeof(link), "map_files/%lx-%lx", start, end);
    if (count_held(walk, thread, link, &status) == 0 || errno != EPERM)
        return;
    /* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE */
    unsigned long high = strtoul(strchr(rest + sizeof(" rwxp"), ' '), &rest, 16);
    struct file_id id = {.device = makedev(high, strtoul(rest + 1, &rest, 16))};

    id.inode = strtoull(rest, NULL, 10);
    FOR_EACH(mount, *walk->mounts)
        if (mount->kind != MOUNT_TMPFS &&
            (mount->device == id.device || mount->mount_device == id.device) &&
            !tfind(&id, &walk->seen, compare_ids))
            walk->result->holds_unseen = true;
}

/* False for a thread that has exited, and so has no memory. */
static bool count_mappings(struct walk *walk, int thread)
{
    int fd = openat(thread, "maps", O_RDONLY | O_CLOEXEC);
    FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
    struct statx status;
    char *line = NULL;
    size_t size = 0;
    bool alive = false;

    if (!maps)
        return false;
    count_held(walk, thread, "exe", &status);
    for (; getline(&line, &size, maps) > 0; alive = true)
        if (text_ends_with(line, " (deleted)\n"))
            count_mapping(walk, thread, line);
    free(line);
    fclose(maps);
    return alive;
}

/* Threads share their memory, but each can have descriptors of its own. */
static void count_process(struct walk *walk, pid_t pid)
{
    string_list threads = {0};
    long previous = 0;
    bool mapped = false;

    dir_list(AT_FDCWD, arena_printf("/proc/%d/task", pid), &threads);
    FOR_EACH(name, threads) {
        /* Unlike /proc/PID/task/TID, this folder has map_files. */
        OWNED_FD int thread = open(arena_printf("/proc/%s", *name), O_PATH | O_CLOEXEC);
        long id = strtol(*name, NULL, 10);

        if (!previous || syscall(SYS_kcmp, previous, id, KCMP_FILES, 0, 0) != 0)
            count_descriptors(walk, thread);
        previous = id;
        mapped = mapped || count_mappings(walk, thread);
    }
}

int walk_mounts(const struct writable_mounts *mounts, pid_list processes,
                struct walk_result *result)
{
    struct walk walk = {.mounts = mounts, .result = result};
    struct statx status;

    *result = (struct walk_result){0};
    FOR_EACH(mount, *mounts)
        if (mount->kind != MOUNT_TMPFS && describe(mount->fd, "", AT_EMPTY_PATH, &status) == 0 &&
            count(&walk, mount, &status) && S_ISDIR(status.stx_mode) &&
            walk_folder(&walk, mount, mount->fd, ".", status.stx_mnt_id, 0) < 0)
            return -1;
    FOR_EACH(pid, processes)
        count_process(&walk, *pid);
    return 0;
}

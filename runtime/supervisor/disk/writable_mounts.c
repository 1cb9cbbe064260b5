#include "supervisor/disk/writable_mounts.h"

#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/mountinfo.h"
#include "base/safepath.h"
#include "base/text.h"

static const char *const kernel_types[] = {"proc",   "sysfs",   "devpts",   "mqueue",
                                           "cgroup", "cgroup2", "devtmpfs", "nsfs"};
/* Their statfs can hang, and the supervisor must not. */
static const char *const remote_types[] = {"nfs", "cifs", "smb", "ceph", "9p", "fuse", "virtiofs"};

static bool is_storage(const struct mountinfo *mount)
{
    FOR_EACH_IN_ARRAY(type, kernel_types)
        if (text_equal(mount->type, *type))
            return false;
    return !text_listed(mount->options, "ro");
}

static bool is_remote(const struct mountinfo *mount)
{
    FOR_EACH_IN_ARRAY(type, remote_types)
        if (text_after(mount->type, *type))
            return !text_equal(mount->type, "fuse.fuse-overlayfs");
    return false;
}

static uint64_t used_bytes(const struct statfs *space)
{
    return (space->f_blocks - space->f_bfree) * (uint64_t)space->f_bsize;
}

uint64_t filesystem_used(int fd)
{
    struct statfs space;

    if (fstatfs(fd, &space) < 0)
        return 0;
    return used_bytes(&space) + (space.f_files - space.f_ffree) * DISK_BYTES_PER_FILE;
}

/* We made it if its size is the limit, and its inodes are in step with that. */
static bool is_exact(int fd, uint64_t limit, struct statfs *space)
{
    enum { INODE_SLACK = 1024 };

    return fstatfs(fd, space) == 0 &&
           (space->f_type == TMPFS_MAGIC || space->f_type == OVERLAYFS_SUPER_MAGIC) &&
           space->f_blocks == ((limit ?: 1) - 1) / (uint64_t)space->f_bsize + 1 &&
           space->f_files - limit / DISK_BYTES_PER_FILE < INODE_SLACK;
}

static int open_root(pid_t keeper)
{
    return open(arena_printf("/proc/%d/root", keeper), O_PATH | O_DIRECTORY | O_CLOEXEC);
}

struct exact_space exact_space_of(pid_t keeper, uint64_t limit)
{
    static const char *const paths[] = {"/tmp", "/var/tmp", "/"};
    OWNED_FD int root = open_root(keeper);
    struct statfs space;

    FOR_EACH_IN_ARRAY(path, paths) {
        OWNED_FD int fd = safepath_open(root, *path, O_PATH);

        if (is_exact(fd, limit, &space))
            return (struct exact_space){used_bytes(&space), !space.f_bavail || !space.f_ffree};
    }
    return (struct exact_space){0};
}

/* All that is written to an overlay is in its upper folder, which is far smaller. */
static void prefer_upper_folder(const struct mountinfo *mount, int *fd)
{
    FOR_EACH(option, mount->super_options) {
        const char *path = text_after(*option, "upperdir=");
        struct statfs merged, upper;

        if (!path || *path != '/' || text_after(path, "/proc/") || !text_equal(mount->root, "/"))
            continue;
        OWNED_FD int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (fstatfs(folder, &upper) == 0 && fstatfs(*fd, &merged) == 0 &&
            upper.f_blocks == merged.f_blocks && upper.f_type != OVERLAYFS_SUPER_MAGIC) {
            fd_close(fd);
            *fd = fd_take(&folder);
        }
    }
}

static int describe(int fd, struct statx *status)
{
    return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
                 STATX_TYPE | STATX_BLOCKS | STATX_MNT_ID, status);
}

static int add_mount(struct writable_mounts *writable, const struct mountinfo *mount, int *fd,
                     uint64_t limit)
{
    struct statx status;
    struct statfs space;

    if (describe(*fd, &status) < 0 || (!S_ISDIR(status.stx_mode) && !S_ISREG(status.stx_mode)) ||
        (!is_remote(mount) && (is_exact(*fd, limit, &space) || (space.f_flags & ST_RDONLY))))
        return 0;
    if (writable->count == DISK_MOUNT_LIMIT)
        return error_new("more than %d writable mounts: use fewer, or disk=none", DISK_MOUNT_LIMIT);
    struct writable_mount place = {.mount = status.stx_mnt_id, .polled = !is_remote(mount)};

    place.first_size = (optional_uint){status.stx_blocks * S_BLKSIZE, S_ISREG(status.stx_mode)};
    prefer_upper_folder(mount, fd);
    describe(*fd, &status);
    place.device = makedev(status.stx_dev_major, status.stx_dev_minor);
    FOR_EACH(other, *writable)
        place.polled &= other->device != place.device;
    place.first_used = place.used = place.polled ? filesystem_used(*fd) : 0;
    place.fd = fd_take(fd);
    writable->items[writable->count++] = place;
    return 0;
}

/* The keeper's root is the sandbox's, unless the sandbox has no mount namespace to pivot in. */
static bool shares_our_root(int root)
{
    struct stat ours, its;

    return stat("/", &ours) == 0 && fstat(root, &its) == 0 && ours.st_dev == its.st_dev &&
           ours.st_ino == its.st_ino;
}

int writable_mounts_find(pid_t keeper, const struct oci_config *config, uint64_t limit,
                         struct writable_mounts *writable)
{
    OWNED_FD int root = open_root(keeper);
    mountinfo_list mounts;
    struct timespec now;

    if (root < 0)
        return error_errno("open the sandbox's root");
    if (mountinfo_read(AT_FDCWD, arena_printf("/proc/%d/mountinfo", keeper), &mounts) < 0)
        return -1;
    /* The clock that stamps files. */
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    *writable =
        (struct writable_mounts){.items = calloc(mounts.count + 1, sizeof(struct writable_mount)),
                                 .since = now.tv_sec * SECOND + now.tv_nsec};
    if (!writable->items)
        return error_errno("list the sandbox's mounts");

    const char *top =
        shares_our_root(root) ? realpath(config->root.path, arena_alloc(PATH_MAX)) : "/";
    FOR_EACH(mount, mounts) {
        if (!is_storage(mount) || !path_within(mount->point, top ?: "/"))
            continue;
        OWNED_FD int fd = safepath_open(root, mount->point, O_PATH);
        if (fd < 0 && (error_number() == EMFILE || error_number() == ENFILE))
            return -1;
        if (fd >= 0 && add_mount(writable, mount, &fd, limit) < 0)
            return -1;
    }
    return 0;
}

void writable_mounts_close(struct writable_mounts *writable)
{
    FOR_EACH(place, *writable)
        fd_close(&place->fd);
    free(writable->items);
    *writable = (struct writable_mounts){0};
}

uint64_t writable_mounts_growth(struct writable_mounts *writable)
{
    uint64_t growth = 0;

    FOR_EACH(place, *writable) {
        uint64_t used = place->polled ? filesystem_used(place->fd) : 0;

        growth += used > place->used ? used - place->used : 0;
        place->used = used;
    }
    return growth;
}

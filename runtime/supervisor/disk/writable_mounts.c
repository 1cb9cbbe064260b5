#include "supervisor/disk/writable_mounts.h"

#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/mountinfo.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/rootfs/rootfs.h"

static const char *const kernel_types[] = {"proc",   "sysfs",   "devpts",   "mqueue",
                                           "cgroup", "cgroup2", "devtmpfs", "nsfs"};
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

static bool is_own_tmpfs(const struct mountinfo *mount, const struct oci_config *config)
{
    bool own = false;

    if (!text_equal(mount->type, "tmpfs"))
        return false;
    FOR_EACH(entry, config->mounts)
        if (text_equal(entry->destination, mount->point))
            own = text_equal(entry->type, "tmpfs") && !oci_mount_is_bind(entry);
    return own;
}

static dev_t device_of(const struct mountinfo *mount)
{
    char *colon;
    unsigned long number = strtoul(mount->device, &colon, 10);

    return makedev(number, strtoul(colon + 1, NULL, 10));
}

static struct space space_used(int fd)
{
    struct statfs system;

    if (fstatfs(fd, &system) < 0)
        return (struct space){0};
    return (struct space){(int64_t)(system.f_blocks - system.f_bfree) * system.f_bsize,
                          (int64_t)(system.f_files - system.f_ffree)};
}

static int64_t tmpfs_used(int fd)
{
    struct space used = space_used(fd);

    return MAX(used.bytes, used.files * DISK_BYTES_PER_FILE);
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

static int describe(int fd, struct statx *status, dev_t *device)
{
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_MNT_ID, status) < 0)
        return -1;
    *device = makedev(status->stx_dev_major, status->stx_dev_minor);
    return 0;
}

/* Takes `fd`, unless the entry is of no use. */
static void append(struct writable_mounts *writable, struct writable_mount entry, int *fd)
{
    entry.polled = entry.kind != MOUNT_REMOTE;
    FOR_EACH(other, *writable) {
        if (other->device == entry.device && other->kind == MOUNT_TMPFS)
            return;
        entry.polled &= other->device != entry.device;
    }
    entry.fd = fd_take(fd);
    entry.at_start = entry.kind == MOUNT_TMPFS ? tmpfs_used(entry.fd) : 0;
    writable->unpolled |= entry.kind == MOUNT_REMOTE;
    writable->items[writable->count++] = entry;
}

static int add_mount(struct writable_mounts *writable, const struct mountinfo *mount, int root,
                     const struct oci_config *config)
{
    OWNED_FD int fd = safepath_open(root, mount->point, O_PATH);
    struct writable_mount entry = {.fd = -1, .mount_device = device_of(mount)};
    struct statx status;

    if (fd < 0)
        return error_number() == EMFILE || error_number() == ENFILE ? -1 : 0;
    if (describe(fd, &status, &entry.device) < 0 ||
        (!S_ISDIR(status.stx_mode) && !S_ISREG(status.stx_mode)))
        return 0;
    if (writable->count >= DISK_MOUNT_LIMIT)
        return error_new("more than %d writable mounts: use fewer, or disk=none", DISK_MOUNT_LIMIT);
    entry.id = status.stx_mnt_id;
    if (text_equal(mount->source, VOLUME_SOURCE)) {
        entry.kind = MOUNT_VOLUMES;
        writable->items[writable->count++] = entry;
        return 0;
    }
    if (is_remote(mount))
        entry.kind = MOUNT_REMOTE;
    else if (entry.device == entry.mount_device && is_own_tmpfs(mount, config))
        entry.kind = MOUNT_TMPFS;

    /* The path leads to a read-only mount that covers this one. */
    struct statfs system;
    if (entry.kind != MOUNT_REMOTE && fstatfs(fd, &system) == 0 && (system.f_flags & ST_RDONLY))
        return 0;
    prefer_upper_folder(mount, &fd);
    describe(fd, &status, &entry.device);
    append(writable, entry, &fd);
    return 0;
}

/* The keeper's root is the sandbox's, unless the sandbox has no mount namespace to pivot in. */
static bool shares_our_root(int root)
{
    struct stat ours, its;

    return stat("/", &ours) == 0 && fstat(root, &its) == 0 && ours.st_dev == its.st_dev &&
           ours.st_ino == its.st_ino;
}

/* The first entry, so that a walk has seen its folders before it comes to the binds of them. */
static int add_backing(struct writable_mounts *writable, volume_list volumes, int backing,
                       dev_t *exact_device)
{
    struct writable_mount entry = {.kind = MOUNT_VOLUMES};
    struct statx status;

    if (describe(backing, &status, &entry.device) < 0)
        return error_errno("stat the sandbox's volumes");
    if (volumes.items->backing != BACKING_FOLDER) {
        *exact_device = entry.device;
        return 0;
    }
    OWNED_FD int fd = openat(backing, ".", O_PATH | O_CLOEXEC);
    if (fd < 0)
        return error_errno("open the sandbox's volumes");
    append(writable, entry, &fd);
    writable->unpolled = volumes_last(volumes);
    return 0;
}

int writable_mounts_find(pid_t keeper, const struct oci_config *config, volume_list volumes,
                         int backing, struct writable_mounts *writable)
{
    OWNED_FD int root =
        open(arena_printf("/proc/%d/root", keeper), O_PATH | O_DIRECTORY | O_CLOEXEC);
    mountinfo_list mounts;
    struct timespec now;
    dev_t exact = 0;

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
    if (backing >= 0 && add_backing(writable, volumes, backing, &exact) < 0)
        return -1;

    const char *top =
        shares_our_root(root) ? realpath(config->root.path, arena_alloc(PATH_MAX)) : "/";
    FOR_EACH(mount, mounts) {
        bool is_exact =
            exact && (device_of(mount) == exact || text_equal(mount->source, VOLUME_SOURCE));

        if (!is_exact && is_storage(mount) && path_within(mount->point, top ?: "/") &&
            !text_listed(config->linux.masked_paths, mount->point) &&
            add_mount(writable, mount, root, config) < 0)
            return -1;
    }
    return 0;
}

void writable_mounts_close(struct writable_mounts *writable)
{
    FOR_EACH(mount, *writable)
        fd_close(&mount->fd);
    free(writable->items);
    *writable = (struct writable_mounts){0};
}

struct space writable_mounts_shared(const struct writable_mounts *writable)
{
    struct space sum = {0};

    FOR_EACH(mount, *writable) {
        if (!mount->polled || mount->kind == MOUNT_TMPFS)
            continue;
        struct space used = space_used(mount->fd);

        sum.bytes += used.bytes;
        sum.files += used.files;
    }
    return sum;
}

int64_t writable_mounts_tmpfs(const struct writable_mounts *writable)
{
    int64_t sum = 0;

    FOR_EACH(mount, *writable)
        if (mount->kind == MOUNT_TMPFS)
            sum += MAX(0, tmpfs_used(mount->fd) - mount->at_start);
    return sum;
}

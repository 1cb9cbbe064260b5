/* The backing of a sandbox's volumes, and the overlays on it. All is mounted in the container's
 * namespace, the backing beneath the root, so it ends with its last descriptor. */
#include <endian.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/mountinfo.h"
#include "base/process.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/ext4.h"
#include "linux/mount.h"
#include "linux/rootfs/steps.h"

/* Whatever the kernel's defaults, each file of a layer is whole and lies at the path where the
 * sandbox sees it, so that the layer can be compared and saved as a plain tree. */
#define PLAIN_LAYER "index=off,metacopy=off,redirect_dir=nofollow"
#define BALLAST "ballast"
#define UNBALLASTED "user.space"

/* An overlay makes a few trial files as it is mounted, for which saved files may leave no room. */
enum { ROOM_FOR_TRIALS = 256 << 10, BYTES_PER_INODE = 4096, SPARE_INODES = 64 };

static int mount_tmpfs(const struct rootfs *rootfs, int target, unsigned long flags, uint64_t room)
{
    string_list data = text_split("mode=700", ",");
    uint64_t size = rootfs->volumes.items->size;

    /* To tmpfs a size of 0 means no limit. Empty files take memory too, hence the inodes. */
    if (size != UINT64_MAX)
        LIST_APPEND(data, arena_printf("size=%" PRIu64 ",nr_inodes=%" PRIu64, (size + room) ?: 1,
                                       (size + room) / BYTES_PER_INODE + SPARE_INODES));
    return mount_filesystem(target, "tmpfs", VOLUME_SOURCE, flags | MS_NOSUID | MS_NODEV,
                            rootfs_mount_data(rootfs, data));
}

static int attach_ext4(const struct rootfs *rootfs, int target)
{
    OWNED_FD int top = backing_take_mount(&rootfs->backing);

    return top < 0 ? -1 : mount_attach(top, target);
}

static int open_backing(const struct rootfs *rootfs, int image)
{
    const char *path = rootfs->config->root.path;

    if (rootfs->volumes.items->backing == BACKING_FOLDER)
        return rootfs_open_host(rootfs, rootfs->backing.path);
    if ((rootfs->volumes.items->backing == BACKING_EXT4
             ? attach_ext4(rootfs, image)
             : mount_tmpfs(rootfs, image, 0, rootfs->saved_layer ? ROOM_FOR_TRIALS : 0)) < 0)
        return -1;

    OWNED_FD int top = rootfs_open_host(rootfs, path);
    if (same_file(top, image))
        return error_new("%s was moved while the sandbox was being made", path);
    return fd_take(&top);
}

static uint64_t free_space(int top)
{
    struct statvfs space;

    return fstatvfs(top, &space) < 0 ? 0 : space.f_bavail * space.f_frsize;
}

/* In the order in which layer_save wrote them. */
static int restore_volumes(struct rootfs *rootfs)
{
    uint64_t before = free_space(rootfs->top);

    FOR_EACH(volume, rootfs->volumes) {
        if (volume->kind == VOLUME_FRAME)
            continue;
        if (archive_unpack(rootfs->saved_layer, rootfs->top, volume->name,
                           &(struct unpack_options){.exact = true}) < 0)
            return error_wrap("restore the files of %s", volume->mount_point);
    }
    rootfs->restored = before - MIN(before, free_space(rootfs->top));
    return 0;
}

int rootfs_mount_backing(struct rootfs *rootfs, int image)
{
    rootfs->top = open_backing(rootfs, image);
    if (rootfs->top < 0)
        return error_wrap("mount the sandbox's files");
    return rootfs->saved_layer ? restore_volumes(rootfs) : 0;
}

/* No ext4 can be made with just so many free blocks, so a file takes up the excess. One block stays
 * for the extent tree of a file that fills it. The file notes the space without it, since the next
 * sandbox may have another `disk`. */
static int add_ballast(const struct rootfs *rootfs)
{
    uint64_t size = rootfs->volumes.items->size, free = free_space(rootfs->top);
    OWNED_FD int ballast = openat(rootfs->top, BALLAST, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    uint64_t whole = htole64(free + rootfs->restored - MIN(free, EXT4_BLOCK));
    struct stat status;

    if (ballast < 0 || fstat(ballast, &status) < 0 ||
        (fgetxattr(ballast, UNBALLASTED, &whole, sizeof(whole)) < 0 &&
         fsetxattr(ballast, UNBALLASTED, &whole, sizeof(whole), 0) < 0))
        return error_errno("size the sandbox's files");

    off_t wanted = (off_t)(le64toh(whole) - MIN(size, le64toh(whole)));
    /* ENOSPC: its files already take more than the size. */
    if ((wanted < status.st_size && ftruncate(ballast, wanted) < 0) ||
        (wanted > status.st_size && fallocate(ballast, 0, 0, wanted) < 0 && errno != ENOSPC))
        return error_errno("size the sandbox's files");
    return 0;
}

int rootfs_finish_backing(struct rootfs *rootfs)
{
    const struct volume *first = rootfs->volumes.items;
    OWNED_FD int top = rootfs->top;

    if (first->backing == BACKING_EXT4 && add_ballast(rootfs) < 0)
        return -1;
    if (first->backing == BACKING_TMPFS && rootfs->saved_layer &&
        mount_tmpfs(rootfs, top, MS_REMOUNT, 0) < 0)
        return -1;
    /* The lock goes to the supervisor with the descriptor, and keeps backing_sweep away. */
    rootfs->layer = openat(top, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (rootfs->layer < 0 || flock(rootfs->layer, LOCK_SH) < 0)
        return error_errno("hold the sandbox's files");
    return 0;
}

int rootfs_make_upper(const struct rootfs *rootfs, const char *name, const struct stat *like)
{
    bool is_new = mkdirat(rootfs->top, name, 0700) == 0;
    OWNED_FD int upper = openat(rootfs->top, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    /* EINVAL: the owner has no id in this user namespace. */
    if (upper < 0 ||
        (is_new &&
         ((fchownat(upper, "", like->st_uid, like->st_gid, AT_EMPTY_PATH) < 0 && errno != EINVAL) ||
          fchmodat(rootfs->top, name, like->st_mode & ALLPERMS, 0) < 0)))
        return error_errno("set up %s", name);
    return fd_take(&upper);
}

/* Without these an overlay still mounts, but fails to remove or move the lower folders. */
static int check_user_attributes(const struct volume *volume, int work)
{
    if (volume->kind != VOLUME_SCRATCH && volume->kind != VOLUME_FRAME &&
        getxattr(mount_path(work), "user.overlay.opaque", NULL, 0) < 0 && errno == EOPNOTSUPP)
        return error_new(
            "in a user namespace it needs Linux 6.6, or `disk` above half of `memory`");
    return 0;
}

int rootfs_mount_overlay(const struct rootfs *rootfs, const struct volume *volume,
                         struct overlay overlay)
{
    OWNED_FD int work = dir_make(
        rootfs->top, arena_printf("%s" VOLUME_WORK_SUFFIX "/%s", volume->name, overlay.part), 0700);
    /* A draft is read without privilege, which trusted.* attributes would need. */
    bool by_user = process_in_user_namespace() || volume->kind == VOLUME_DRAFT;
    string_list data = {0};

    if (work < 0 || (by_user && check_user_attributes(volume, work) < 0))
        return -1;
    LIST_APPEND(data, arena_printf("lowerdir=%s,upperdir=%s,workdir=%s," PLAIN_LAYER,
                                   mount_path(overlay.lower), mount_path(overlay.upper),
                                   mount_path(work)));
    /* One device number for all files, as `find -xdev` and `du -x` expect. But overlayfs lets the
     * lower folder change between two mounts only without it. */
    LIST_APPEND(data, volume->kind == VOLUME_DRAFT ? "xino=off" : "xino=on");
    if (by_user)
        LIST_APPEND(data, "userxattr");
    /* Otherwise unmounting it flushes the whole of the file system beneath. */
    if (!volume->lasting)
        LIST_APPEND(data, "volatile");
    return mount_filesystem(overlay.target, "overlay", VOLUME_SOURCE, overlay.flags,
                            rootfs_mount_data(rootfs, data));
}

int rootfs_cover(const struct rootfs *rootfs, const struct volume *volume, int lower, int target)
{
    struct statvfs system;
    struct stat status;

    if (fstatvfs(lower, &system) < 0 || fstat(lower, &status) < 0)
        return error_errno("stat %s", volume->lower);

    OWNED_FD int upper = rootfs_make_upper(rootfs, volume->name, &status);
    unsigned long flags =
        (system.f_flag & ST_NOSUID ? MS_NOSUID : 0) | (system.f_flag & ST_NODEV ? MS_NODEV : 0);
    if (upper < 0)
        return -1;
    if (rootfs_mount_overlay(rootfs, volume, (struct overlay){"", lower, upper, target, flags}) ==
        0)
        return 0;
    if (error_number() == ELOOP)
        return error_new("%s holds the data folder, where its changes would go: name a folder "
                         "inside it, or move XDG_DATA_HOME",
                         volume->lower);
    if (error_number())
        error_record(error_number(),
                     "mount an overlay on %s (it may itself be at most one overlay deep, and in a "
                     "user namespace have no mount inside)",
                     volume->lower);
    return -1;
}

static int show_inner_mount(const struct rootfs *rootfs, const struct volume *volume, int lower,
                            const char *path)
{
    OWNED_FD int inner = safepath_open(lower, path, O_PATH);
    OWNED_FD int target =
        safepath_open(rootfs->root, arena_printf("%s/%s", volume->mount_point, path), O_PATH);

    /* Another mount covers it, or saved files have replaced its place. */
    if (inner < 0 || target < 0)
        return 0;

    OWNED_FD int bound = mount_bind(inner, target, true);
    return bound < 0 || mount_make_read_only(bound) < 0 ? error_wrap("%s%s", volume->lower, path)
                                                        : 0;
}

int rootfs_show_inner_mounts(const struct rootfs *rootfs, const struct volume *volume, int lower)
{
    mountinfo_list mounts;

    if (mountinfo_read(rootfs->proc, "self/mountinfo", &mounts) < 0)
        return -1;
    FOR_EACH(mount, mounts) {
        const char *path = text_after(mount->point, volume->lower);

        if (path && *path == '/' && show_inner_mount(rootfs, volume, lower, path) < 0)
            return -1;
    }
    return 0;
}

int rootfs_cover_bind(const struct rootfs *rootfs, const struct oci_mount *entry, int bound)
{
    FOR_EACH(volume, rootfs->volumes)
        if ((volume->kind == VOLUME_OVERLAY || volume->kind == VOLUME_DRAFT) &&
            text_equal(volume->mount_point, entry->destination) &&
            text_equal(volume->lower, entry->source))
            return rootfs_cover(rootfs, volume, bound, bound)
                       ?: rootfs_show_inner_mounts(rootfs, volume, bound);
    return 0;
}

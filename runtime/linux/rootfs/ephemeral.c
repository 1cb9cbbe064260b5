/* An ephemeral root: an overlay on the image whose writable layer is a tmpfs. Both are mounted at
 * the image's own path, in the container's namespace, so they end with their last descriptor. */
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "linux/mount.h"
#include "linux/rootfs/steps.h"

/* Whatever the kernel's defaults, each file of the layer is whole and lies at the path where the
 * sandbox sees it, so that the layer can be compared and saved as a plain tree. */
#define PLAIN_LAYER "index=off,metacopy=off,redirect_dir=nofollow"

/* The layer's top folder is what the sandbox sees as "/". */
static int make_layer(struct rootfs *rootfs, int backing, int image)
{
    struct stat status;

    rootfs->layer = dir_make(backing, "upper", 0700);
    if (rootfs->layer < 0)
        return -1;
    if (rootfs->saved_layer)
        return archive_unpack(rootfs->saved_layer, rootfs->layer, ".",
                              &(struct unpack_options){.exact = true});
    /* EINVAL: the owner has no id in this user namespace. */
    if (fstat(image, &status) < 0 ||
        (fchown(rootfs->layer, status.st_uid, status.st_gid) < 0 && errno != EINVAL) ||
        fchmod(rootfs->layer, status.st_mode & ALLPERMS) < 0)
        return error_errno("set up the layer");
    return 0;
}

/* Without these an overlay still mounts, but fails to remove or move the image's folders. */
static int check_user_attributes(int work)
{
    if (getxattr(mount_path(work), "user.overlay.opaque", NULL, 0) < 0 && errno == EOPNOTSUPP)
        return error_new("in a user namespace it needs Linux 6.6: run as root, without one");
    return 0;
}

static int mount_overlay(const struct rootfs *rootfs, int backing, int image)
{
    OWNED_FD int work = dir_make(backing, "work", 0700);
    string_list data = {0};
    struct statvfs system;

    if (work < 0 || (process_in_user_namespace() && check_user_attributes(work) < 0))
        return -1;
    if (fstatvfs(image, &system) < 0)
        return error_errno("read the image's mount flags");
    LIST_APPEND(data, arena_printf("lowerdir=%s,upperdir=%s,workdir=%s," PLAIN_LAYER,
                                   mount_path(image), mount_path(rootfs->layer), mount_path(work)));
    /* One device number for all files, as `find -xdev` and `du -x` expect. */
    LIST_APPEND(data, "xino=on");
    if (process_in_user_namespace())
        LIST_APPEND(data, "userxattr");
    unsigned long flags =
        (system.f_flag & ST_NOSUID ? MS_NOSUID : 0) | (system.f_flag & ST_NODEV ? MS_NODEV : 0);
    if (mount_filesystem(backing, "overlay", EPHEMERAL_SOURCE, flags,
                         rootfs_mount_data(rootfs, data)) == 0)
        return 0;
    error_record(error_number(), "mount an overlay on the image (it may itself be at most one "
                                 "overlay deep)");
    return -1;
}

static int add_tmp(int root)
{
    if (mkdirat(root, "tmp", S_ISVTX | ACCESSPERMS) < 0 && errno != EEXIST)
        return error_errno("make /tmp");
    return 0;
}

/* An overlay makes a few trial files as it is mounted, for which a saved layer may leave no room.
 */
static int mount_backing(const struct rootfs *rootfs, int image)
{
    enum { ROOM_FOR_TRIALS = 64 << 10 };
    uint64_t size = volume_find(rootfs->volumes, VOLUME_ROOT)->size;

    if (rootfs->saved_layer && size < UINT64_MAX - ROOM_FOR_TRIALS)
        size += ROOM_FOR_TRIALS;
    return mount_filesystem(image, "tmpfs", EPHEMERAL_SOURCE, 0, rootfs_backing_data(rootfs, size));
}

static int take_room_back(const struct rootfs *rootfs, int backing)
{
    if (!rootfs->saved_layer)
        return 0;
    return mount_filesystem(
        backing, "tmpfs", EPHEMERAL_SOURCE, MS_REMOUNT,
        rootfs_backing_data(rootfs, volume_find(rootfs->volumes, VOLUME_ROOT)->size));
}

int rootfs_mount_ephemeral(struct rootfs *rootfs, int image)
{
    const char *path = rootfs->config->root.path;

    if (mount_backing(rootfs, image) < 0)
        return -1;

    OWNED_FD int backing = rootfs_open_host(rootfs, path);
    if (backing < 0)
        return -1;
    if (same_file(backing, image))
        return error_new("%s was moved while the sandbox was being made", path);
    if (make_layer(rootfs, backing, image) < 0 || mount_overlay(rootfs, backing, image) < 0 ||
        take_room_back(rootfs, backing) < 0)
        return -1;

    OWNED_FD int root = rootfs_open_host(rootfs, path);
    return root < 0 || (rootfs->needs_tmp && add_tmp(root) < 0) ? -1 : fd_take(&root);
}

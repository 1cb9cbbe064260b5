/* linux.readonlyPaths, linux.maskedPaths and the pinned folders. A missing path is skipped. */
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/safepath.h"
#include "linux/mount.h"
#include "linux/rootfs/steps.h"

static int missing_is_fine(void)
{
    return error_number() == ENOENT || error_number() == ENOTDIR ? 0 : -1;
}

/* A mount point cannot be renamed or removed, so the masks below it stay at their paths. */
static int pin(const struct rootfs *rootfs, const char *path)
{
    OWNED_FD int target = safepath_open(rootfs->root, path, O_PATH);

    if (target < 0)
        return missing_is_fine();

    OWNED_FD int bound = mount_bind(target, target, true);
    return bound < 0 ? -1 : 0;
}

static int make_read_only(const struct rootfs *rootfs, const char *path)
{
    OWNED_FD int target = safepath_open(rootfs->root, path, O_PATH);

    if (target < 0)
        return missing_is_fine();
    /* pivot_root takes our descriptor, so it would miss a mount on top of the root. */
    if (same_file(target, rootfs->root))
        return mount_make_read_only(target);

    OWNED_FD int bound = mount_bind(target, target, true);
    return bound < 0 ? -1 : mount_make_read_only(bound);
}

/* The container's /dev/null, since a chmod through the mask would reach the host's. Were it a link
 * to some file in /proc, masking would mount that file, writable (CVE-2025-31133). */
static int open_null(const struct rootfs *rootfs)
{
    OWNED_FD int null = safepath_open(rootfs->root, "/dev/null", O_PATH);
    struct stat status;

    if (null < 0 || fstat(null, &status) < 0 || !S_ISCHR(status.st_mode) ||
        status.st_rdev != makedev(1, 3))
        return error_new("the container's /dev/null is not the null device");
    return fd_take(&null);
}

static int mask(const struct rootfs *rootfs, const char *path, int *null)
{
    OWNED_FD int target = safepath_open(rootfs->root, path, O_PATH);
    struct stat status;

    if (target < 0)
        return missing_is_fine();
    if (fstat(target, &status) < 0)
        return error_errno("stat");
    if (S_ISDIR(status.st_mode))
        return mount_filesystem(target, "tmpfs", "tmpfs", MS_RDONLY,
                                rootfs_mount_data(rootfs, (string_list){0}));
    if (*null < 0)
        *null = open_null(rootfs);

    OWNED_FD int bound = *null < 0 ? -1 : mount_bind(*null, target, false);
    return bound < 0 ? -1 : 0;
}

int rootfs_restrict_paths(const struct rootfs *rootfs)
{
    OWNED_FD int null = -1;

    FOR_EACH(path, rootfs->pinned)
        if (pin(rootfs, *path) < 0)
            return error_wrap("pin %s", *path);
    FOR_EACH(path, rootfs->config->linux.readonly_paths)
        if (make_read_only(rootfs, *path) < 0)
            return error_wrap("linux.readonlyPaths %s", *path);
    FOR_EACH(path, rootfs->config->linux.masked_paths)
        if (mask(rootfs, *path, &null) < 0)
            return error_wrap("linux.maskedPaths %s", *path);
    return 0;
}

/* Scratch space for a read-only root. One tmpfs backs every place, so that one size limits them
 * all. Where the image has files, an overlay keeps them in view without copying them. */
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/home.h"
#include "linux/mount.h"
#include "linux/rootfs/steps.h"

enum { BYTES_PER_INODE = 4096, SPARE_INODES = 64 };

const char *rootfs_backing_data(const struct rootfs *rootfs, uint64_t size)
{
    string_list data = text_split("mode=700", ",");

    /* To tmpfs a size of 0 means no limit. Empty files take memory too, hence the inodes. */
    if (size != UINT64_MAX)
        LIST_APPEND(data, arena_printf("size=%" PRIu64 ",nr_inodes=%" PRIu64, size ?: 1,
                                       size / BYTES_PER_INODE + SPARE_INODES));
    return rootfs_mount_data(rootfs, data);
}

static int mount_backing(const struct rootfs *rootfs, int tmp)
{
    if (mount_filesystem(
            tmp, "tmpfs", SCRATCH_SOURCE, MS_NOSUID | MS_NODEV,
            rootfs_backing_data(rootfs, volume_find(rootfs->volumes, VOLUME_SCRATCH)->size)) < 0)
        return -1;

    OWNED_FD int backing = safepath_open(rootfs->root, "/tmp", O_RDONLY | O_DIRECTORY);
    if (backing < 0 ||
        (rootfs->saved_layer && archive_unpack(rootfs->saved_layer, backing, ".",
                                               &(struct unpack_options){.exact = true}) < 0))
        return -1;
    return fd_take(&backing);
}

static bool is_empty(int folder)
{
    string_list names;

    return dir_list(folder, ".", &names) == 0 && names.count == 0;
}

static int mount_overlay(const struct rootfs *rootfs, int backing, const char *name, int image,
                         int upper)
{
    OWNED_FD int work = dir_make(backing, arena_printf("%s.work", name), 0700);
    string_list data = {0};

    if (work < 0)
        return -1;
    LIST_APPEND(data, arena_printf("lowerdir=%s,upperdir=%s,workdir=%s", mount_path(image),
                                   mount_path(upper), mount_path(work)));
    if (process_in_user_namespace())
        LIST_APPEND(data, "userxattr");
    return mount_filesystem(image, "overlay", SCRATCH_SOURCE, MS_NOSUID | MS_NODEV,
                            rootfs_mount_data(rootfs, data));
}

/* Covers the image's folder. One that is `shared` is open to all; a home keeps its owner. */
static int add_mount(const struct rootfs *rootfs, int backing, const char *name, int image,
                     bool shared)
{
    OWNED_FD int upper = dir_make(backing, name, 0700);
    struct stat status = {.st_mode = S_ISVTX | ACCESSPERMS};

    if (upper < 0)
        return -1;
    if (!shared && fstat(image, &status) < 0)
        return error_errno("stat %s", name);
    /* EINVAL: the owner has no id in this user namespace. */
    if (!rootfs->saved_layer &&
        ((fchown(upper, status.st_uid, status.st_gid) < 0 && errno != EINVAL) ||
         fchmod(upper, status.st_mode & ALLPERMS) < 0))
        return error_errno("set up %s", name);
    if (!is_empty(image))
        return mount_overlay(rootfs, backing, name, image, upper);

    OWNED_FD int bound = mount_bind(upper, image, false);
    return bound < 0 ? -1 : 0;
}

static int open_home(const struct rootfs *rootfs)
{
    const struct oci_process *process = rootfs->config->process;
    const char *home = process ? home_find(rootfs->proc, rootfs->root, process) : "/";

    return home_may_be_scratch(home) ? safepath_open(rootfs->root, home, O_PATH | O_DIRECTORY) : -1;
}

int rootfs_add_scratch(struct rootfs *rootfs)
{
    OWNED_FD int tmp = safepath_make(rootfs->root, "/tmp", S_IFDIR);

    if (tmp < 0)
        return -1;
    if (same_file(tmp, rootfs->root))
        return error_new("the image's /tmp is a link to its root: make it a folder");

    /* An image may lack these two, or link them to a place that is covered anyway. */
    OWNED_FD int var_tmp = safepath_make(rootfs->root, "/var/tmp", S_IFDIR);
    OWNED_FD int home = open_home(rootfs);
    if (same_file(home, var_tmp) || same_file(home, tmp) || same_file(home, rootfs->root))
        fd_close(&home);
    if (same_file(var_tmp, tmp) || same_file(var_tmp, rootfs->root))
        fd_close(&var_tmp);

    /* The backing tmpfs must be mounted somewhere. It goes at /tmp, which is covered last. */
    int backing = rootfs->layer = mount_backing(rootfs, tmp);
    if (backing < 0 || (home >= 0 && add_mount(rootfs, backing, "home", home, false) < 0) ||
        (var_tmp >= 0 && add_mount(rootfs, backing, "var-tmp", var_tmp, true) < 0))
        return -1;
    return add_mount(rootfs, backing, "tmp", tmp, true);
}

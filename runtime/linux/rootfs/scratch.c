/* Scratch space for a read-only root: one volume with a folder for each place. Where the image has
 * files, an overlay keeps them in view without copying them. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/safepath.h"
#include "linux/home.h"
#include "linux/mount.h"
#include "linux/rootfs/steps.h"

static bool is_empty(int folder)
{
    string_list names;

    return dir_list(folder, ".", &names) == 0 && names.count == 0;
}

/* Covers the image's folder. One that is `shared` is open to all; a home keeps its owner. */
static int add_mount(const struct rootfs *rootfs, const char *part, int image, bool shared)
{
    const struct volume *volume = volume_find(rootfs->volumes, VOLUME_SCRATCH);
    struct stat status = {.st_mode = S_ISVTX | ACCESSPERMS};

    if (!shared && fstat(image, &status) < 0)
        return error_errno("stat %s", part);
    if (mkdirat(rootfs->top, volume->name, 0700) < 0 && errno != EEXIST)
        return error_errno("set up %s", part);

    OWNED_FD int upper =
        rootfs_make_upper(rootfs, arena_printf("%s/%s", volume->name, part), &status);
    if (upper < 0)
        return -1;
    if (!is_empty(image))
        return rootfs_mount_overlay(
            rootfs, volume, (struct overlay){part, image, upper, image, MS_NOSUID | MS_NODEV});

    OWNED_FD int bound = mount_bind(upper, image, false);
    if (bound < 0 || volume->backing != BACKING_FOLDER)
        return bound < 0 ? -1 : 0;
    /* It has the flags of the host's mount. */
    return mount_propagate(bound, MS_PRIVATE) < 0 ? -1
                                                  : mount_set_flags(bound, MS_NOSUID | MS_NODEV, 0);
}

static int open_home(const struct rootfs *rootfs)
{
    const struct oci_process *process = rootfs->config->process;
    const char *home = process ? home_find(rootfs->proc, rootfs->root, process) : "/";

    return home_may_be_scratch(home) ? safepath_open(rootfs->root, home, O_PATH | O_DIRECTORY) : -1;
}

int rootfs_add_scratch(const struct rootfs *rootfs)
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

    if ((home >= 0 && add_mount(rootfs, "home", home, false) < 0) ||
        (var_tmp >= 0 && add_mount(rootfs, "var-tmp", var_tmp, true) < 0))
        return -1;
    return add_mount(rootfs, "tmp", tmp, true);
}

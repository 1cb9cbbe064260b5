/* A view of a folder in which even root reads only what everyone may read. Overlayfs reaches its
 * layers with the credentials that mounted it, so the kernel does the checking, with no walk. */
#include <grp.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/safepath.h"
#include "linux/mount.h"
#include "linux/rootfs/steps.h"

/* An id that owns no file. */
#define STRANGER OCI_ID_MAX

static int make_overlay(int source, int empty)
{
    const char *layers = arena_printf("%s:%s", mount_path(source), mount_path(empty));
    OWNED_FD int context = fsopen("overlay", FSOPEN_CLOEXEC);
    int overlay = -1;

    /* With xino, inode numbers pass 2^53, and JavaScript takes different files for the same. */
    if (context >= 0 && fsconfig(context, FSCONFIG_SET_STRING, "lowerdir", layers, 0) == 0 &&
        fsconfig(context, FSCONFIG_SET_STRING, "xino", "off", 0) == 0 &&
        fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        overlay = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    return overlay < 0 ? error_errno("mount an overlay, to keep private files unreadable")
                       : overlay;
}

static int make_overlay_as_stranger(int source, int empty)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct own[2], few[2];
    int dumpable = prctl(PR_GET_DUMPABLE, 0, 0, 0, 0), overlay = -1, death_signal = 0;

    if (syscall(SYS_capget, &header, own) < 0 || setgroups(0, NULL) < 0 ||
        prctl(PR_GET_PDEATHSIG, &death_signal, 0, 0, 0) < 0)
        return error_errno("prepare to drop privileges");
    few[0] = own[0];
    few[1] = own[1];
    few[0].effective = CAP_TO_MASK(CAP_SYS_ADMIN);
    few[1].effective = 0;

    /* These report no error, but return the id that was in force. */
    setfsgid(STRANGER);
    setfsuid(STRANGER);
    if ((gid_t)setfsgid(STRANGER) != STRANGER || (uid_t)setfsuid(STRANGER) != STRANGER ||
        syscall(SYS_capset, &header, few) < 0)
        error_record(0, "cannot drop privileges to keep private files unreadable");
    else
        overlay = make_overlay(source, empty);
    setfsuid(geteuid());
    setfsgid(getegid());

    /* A change of ids resets the last two. */
    if (syscall(SYS_capset, &header, own) < 0 ||
        prctl(PR_SET_DUMPABLE, dumpable == 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_PDEATHSIG, death_signal, 0, 0, 0) < 0) {
        fd_close(&overlay);
        return error_errno("regain privileges");
    }
    return overlay;
}

int rootfs_public_view(const struct rootfs *rootfs, const struct oci_mount *entry)
{
    OWNED_FD int source = rootfs_open_host(rootfs, entry->source);
    OWNED_FD int target =
        source < 0 ? -1 : safepath_make(rootfs->root, entry->destination, S_IFDIR);
    struct statfs system;

    if (target < 0)
        return -1;
    /* A read-only overlay needs a second layer. The empty mount point will do, unless it is on an
     * overlay itself and would use up the depth to which overlays stack. */
    if (fstatfs(target, &system) == 0 && system.f_type != OVERLAYFS_SUPER_MAGIC)
        return make_overlay_as_stranger(source, target);
    if (mount_filesystem(target, "tmpfs", "tmpfs", MS_RDONLY, "mode=755") < 0)
        return -1;

    OWNED_FD int empty = safepath_open(rootfs->root, entry->destination, O_PATH);
    OWNED_FD int overlay = empty < 0 ? -1 : make_overlay_as_stranger(source, empty);
    if (overlay < 0)
        return -1;
    if (umount2(mount_path(empty), MNT_DETACH) < 0)
        return error_errno("unmount the empty layer");
    return fd_take(&overlay);
}

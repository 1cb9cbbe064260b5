#include "linux/mount.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/list.h"

#define ATIME_FLAGS (MS_NOATIME | MS_NODIRATIME | MS_RELATIME | MS_STRICTATIME)
/* glibc lacks the name. */
#define STATVFS_NOSYMFOLLOW 0x2000

const char *mount_path(int fd)
{
    return arena_printf("self/fd/%d", fd);
}

int mount_filesystem(int target, const char *type, const char *source, unsigned long flags,
                     const char *data)
{
    if (mount(source, mount_path(target), type, flags, data) < 0)
        return error_errno("type %s, options \"%s\"", type ?: "none", data ?: "");
    return 0;
}

int mount_clone(int source, bool tree)
{
    int clone =
        open_tree(source, "",
                  AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | (tree ? AT_RECURSIVE : 0));

    return clone < 0 ? error_errno("bind the source") : clone;
}

int mount_attach(int clone, int target)
{
    struct stat from, to;

    if (move_mount(clone, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0)
        return 0;
    error_errno("attach");
    /* Docker knows these words, and adds a hint of its own. */
    if (fstat(clone, &from) == 0 && fstat(target, &to) == 0 &&
        S_ISDIR(from.st_mode) != S_ISDIR(to.st_mode))
        error_record(ENOTDIR, "one of source and destination is a folder and the other a file");
    return -1;
}

int mount_bind(int source, int target, bool tree)
{
    OWNED_FD int clone = mount_clone(source, tree);

    return clone < 0 || mount_attach(clone, target) < 0 ? -1 : fd_take(&clone);
}

static int current_flags(int mount_fd, unsigned long *flags)
{
    static const unsigned long translation[][2] = {
        {ST_RDONLY, MS_RDONLY},     {ST_NOSUID, MS_NOSUID},
        {ST_NODEV, MS_NODEV},       {ST_NOEXEC, MS_NOEXEC},
        {ST_NOATIME, MS_NOATIME},   {ST_NODIRATIME, MS_NODIRATIME},
        {ST_RELATIME, MS_RELATIME}, {STATVFS_NOSYMFOLLOW, MS_NOSYMFOLLOW},
    };
    struct statvfs system;

    if (fstatvfs(mount_fd, &system) < 0)
        return error_errno("read the mount's flags");
    *flags = system.f_flag & (ST_NOATIME | ST_RELATIME) ? 0 : MS_STRICTATIME;
    FOR_EACH_IN_ARRAY(pair, translation)
        if (system.f_flag & (*pair)[0])
            *flags |= (*pair)[1];
    return 0;
}

static int remount(int mount_fd, unsigned long flags)
{
    if (mount(NULL, mount_path(mount_fd), NULL, MS_REMOUNT | MS_BIND | flags, NULL) < 0)
        return error_errno("set the mount's flags");
    return 0;
}

int mount_set_flags(int mount_fd, unsigned long set, unsigned long cleared)
{
    unsigned long current;

    /* A mount always has one of the three modes, so norelatime alone changes nothing. */
    cleared &= ~(unsigned long)MS_RELATIME;
    /* With no atime flag at all, the kernel would keep the one that was to be cleared. */
    if (cleared & ATIME_FLAGS && !(set & ATIME_FLAGS)) {
        if (current_flags(mount_fd, &current) < 0)
            return -1;
        set |= (current & ATIME_FLAGS & ~cleared) ?: MS_RELATIME;
    }
    if (remount(mount_fd, set) == 0)
        return 0;
    if (error_number() != EPERM || current_flags(mount_fd, &current) < 0)
        return -1;
    if (current & cleared || set & ATIME_FLAGS & ~current)
        return error_new("the source's flags are locked in a user namespace: drop the options "
                         "that change them");
    return remount(mount_fd, set | current);
}

int mount_make_read_only(int mount_fd)
{
    unsigned long current;

    return current_flags(mount_fd, &current) < 0 ? -1 : remount(mount_fd, current | MS_RDONLY);
}

int mount_propagate(int mount_fd, unsigned long propagation)
{
    if (mount(NULL, mount_path(mount_fd), NULL, propagation, NULL) < 0)
        return error_errno("set propagation");
    return 0;
}

bool same_file(int left, int right)
{
    struct stat one, other;

    return fstat(left, &one) == 0 && fstat(right, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

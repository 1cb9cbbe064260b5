/* The copy behind tmpcopyup. The image is hostile, so every step goes by descriptor. */
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "linux/mount.h"
#include "linux/rootfs/steps.h"

enum { DEPTH_LIMIT = 256, CHUNK = 1 << 30 };

static int copy_level(int from, int to, int depth);

static int copy_file(int handle, int to, const char *name)
{
    OWNED_FD int source = open(mount_path(handle), O_RDONLY | O_CLOEXEC);
    OWNED_FD int copy = openat(to, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t sent = source < 0 || copy < 0 ? -1 : 1;

    while (sent > 0)
        sent = sendfile(copy, source, NULL, CHUNK);
    return sent < 0 ? error_errno("copy") : 0;
}

static int copy_link(int handle, int to, const char *name)
{
    char *target = arena_alloc(PATH_MAX);

    if (readlinkat(handle, "", target, PATH_MAX - 1) < 0 || symlinkat(target, to, name) < 0)
        return error_errno("copy the link");
    return 0;
}

static int copy_contents(int handle, const struct stat *status, int to, const char *name, int depth)
{
    if (S_ISREG(status->st_mode))
        return copy_file(handle, to, name);
    if (S_ISLNK(status->st_mode))
        return copy_link(handle, to, name);
    if (!S_ISDIR(status->st_mode))
        return mknodat(to, name, status->st_mode, status->st_rdev) < 0 ? error_errno("mknod") : 0;

    OWNED_FD int folder = dir_make(to, name, 0700);
    return folder < 0 ? -1 : copy_level(handle, folder, depth + 1);
}

static int copy_entry(int from, int to, const char *name, int depth)
{
    OWNED_FD int handle = openat(from, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;

    if (handle < 0 || fstat(handle, &status) < 0)
        return error_errno("open");
    if (copy_contents(handle, &status, to, name, depth) < 0)
        return -1;

    const struct timespec times[] = {status.st_atim, status.st_mtim};
    /* EINVAL: the owner has no id in this user namespace. */
    if ((fchownat(to, name, status.st_uid, status.st_gid, AT_SYMLINK_NOFOLLOW) < 0 &&
         errno != EINVAL) ||
        (!S_ISLNK(status.st_mode) && fchmodat(to, name, status.st_mode & ALLPERMS, 0) < 0) ||
        utimensat(to, name, times, AT_SYMLINK_NOFOLLOW) < 0)
        return error_errno("set owner, mode and times");
    return 0;
}

static int copy_level(int from, int to, int depth)
{
    string_list names;

    if (depth > DEPTH_LIMIT)
        return error_new("folders are nested deeper than the limit of %d", DEPTH_LIMIT);
    if (dir_list(from, ".", &names) < 0)
        return -1;
    FOR_EACH(name, names) {
        struct arena_block *mark = arena_mark();

        if (copy_entry(from, to, *name, depth) < 0)
            return depth ? -1 : error_wrap("%s", *name);
        arena_release(mark);
    }
    return 0;
}

int copy_folder(int from, int to)
{
    return copy_level(from, to, 0) < 0 ? error_wrap("tmpcopyup") : 0;
}

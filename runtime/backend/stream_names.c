#include "backend/stream_names.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/arena.h"

static bool is_on(int fd, long filesystem)
{
    struct statfs system;

    return fstatfs(fd, &system) == 0 && system.f_type == filesystem;
}

const char *stream_name(int fd)
{
    struct statx status;

    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO | STATX_MNT_ID,
              &status) < 0)
        return "";
    if (S_ISFIFO(status.stx_mode) && is_on(fd, PIPEFS_MAGIC))
        return arena_printf("pipe:[%llu]", status.stx_ino);
    if (S_ISSOCK(status.stx_mode))
        return arena_printf("socket:[%llu]", status.stx_ino);
    if (S_ISCHR(status.stx_mode) && isatty(fd))
        return arena_printf("tty[%jx:%jx]",
                            (uintmax_t)makedev(status.stx_rdev_major, status.stx_rdev_minor),
                            (uintmax_t)makedev(status.stx_dev_major, status.stx_dev_minor));
    return arena_printf("file[%llx:%llx]", status.stx_mnt_id, status.stx_ino);
}

int stream_of(const struct launch *launch, int index)
{
    const struct supervisor_link *supervisor = &launch->launched.supervisor;

    if (index >= STREAM_ORDERS)
        return index == STREAM_ORDERS ? supervisor->keeper.orders : supervisor->keeper.reports;
    if (launch->process->terminal)
        return -1;
    return supervisor->stdio[index] >= 0 ? supervisor->stdio[index] : index;
}

string_list stream_names(const struct launch *launch)
{
    string_list names = {0};

    for (int index = 0; index < STREAM_COUNT; index++)
        LIST_APPEND(names,
                    stream_of(launch, index) < 0 ? "" : stream_name(stream_of(launch, index)));
    return names;
}

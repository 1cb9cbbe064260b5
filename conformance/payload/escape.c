/* What past escapes did from inside a container. Each acts only on the files of its own test. */
#include <fcntl.h>
#include <sys/mount.h>

#include "conformance/payload/payload.h"

VERB(swap, 2, "PATH PATH (prints ready, then exchanges the two for ever)")
{
    puts("ready");
    fflush(stdout);
    while (renameat2(AT_FDCWD, arguments[0], AT_FDCWD, arguments[1], RENAME_EXCHANGE) == 0)
        continue;
    err(1, "exchange");
}

/* As in CVE-2019-5736: hold the binary by a descriptor until nothing runs it, then reopen that. */
VERB(overwrite, 2, "PID FIFO (holds that process's binary; after a line on the FIFO, writes to it)")
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%s/exe", arguments[0]);
    int held = MUST(open(path, O_PATH | O_CLOEXEC));
    puts("holding");
    fflush(stdout);
    MUST(read(MUST(open(arguments[1], O_RDONLY | O_CLOEXEC)), path, 1));

    snprintf(path, sizeof(path), "/proc/self/fd/%d", held);
    mount(NULL, path, NULL, MS_REMOUNT | MS_BIND, NULL);
    mount_setattr(held, "", AT_EMPTY_PATH, &(struct mount_attr){.attr_clr = MOUNT_ATTR_RDONLY},
                  sizeof(struct mount_attr));
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    puts(fd >= 0 && write(fd, "#", 1) == 1 ? "written" : "refused");
    return 0;
}

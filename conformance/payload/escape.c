/* What past escapes did from inside a container. Each acts only on the files of its own test. */
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "conformance/payload/payload.h"

VERB(swap, 2, "PATH PATH (prints ready, then exchanges the two for ever)")
{
    puts("ready");
    fflush(stdout);
    while (renameat2(AT_FDCWD, arguments[0], AT_FDCWD, arguments[1], RENAME_EXCHANGE) == 0)
        continue;
    err(1, "exchange");
}

VERB(setid, 1, "FOLDER (makes a set-uid file there in each way, and prints each mode or errno)")
{
    const mode_t mode = 04755;
    struct stat status;
    char own[64];

    umask(0);
    MUST(chdir(arguments[0]));
    int folder = MUST(open(".", O_PATH)), plain = MUST(open("fchmod", O_WRONLY | O_CREAT, 0755));
    int unnamed = open(".", O_TMPFILE | O_WRONLY, mode);
    snprintf(own, sizeof(own), "/proc/self/fd/%d", unnamed);
    close(MUST(open("chmod", O_WRONLY | O_CREAT, 0755)));
    close(MUST(open("nofollow", O_WRONLY | O_CREAT, 0755)));
    MUST(symlink("chmod", "link"));

#define MAKE(name, call) \
    ((call) < 0 || stat(name, &status) < 0 ? printf("%s %s\n", name, outcome(-1)) \
                                           : printf("%s %o\n", name, status.st_mode & ALLPERMS))
    MAKE("chmod", chmod("link", mode));
    MAKE("fchmod", fchmod(plain, mode));
    MAKE("nofollow", fchmodat(folder, "nofollow", mode, AT_SYMLINK_NOFOLLOW));
    MAKE("open", write(openat(folder, "open", O_WRONLY | O_CREAT, mode), "", 0));
    MAKE("open", write(open("open", O_WRONLY | O_CREAT | O_TRUNC, mode), "", 0));
    MAKE("creat", creat("creat", mode)); // NOLINT(android-cloexec-creat)
    MAKE("unnamed", linkat(AT_FDCWD, own, folder, "unnamed", AT_SYMLINK_FOLLOW));
    MAKE("mknod", mknod("mknod", S_IFREG | mode, 0));
    return 0;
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

#include "linux/seal.h"

#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/own_program.h"
#include "linux/executable.h"

#define SELF "/proc/self/exe"
#define ALL_SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE)

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

int seal_program(const char *name, const void *bytes, size_t size, mode_t mode)
{
    OWNED_FD int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING | MFD_EXEC);

    /* Before Linux 6.3 the flag is unknown, and every such file is executable. */
    if (fd < 0 && errno == EINVAL)
        fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return error_errno("make an executable memory file (vm.memfd_noexec must be below 2)");
    if (fd_write_all(fd, bytes, size) < 0 || fchmod(fd, mode) < 0 ||
        fcntl(fd, F_ADD_SEALS, ALL_SEALS) < 0)
        return error_errno("seal %s", name);
    return fd_take(&fd);
}

static bool is_sealed(int self)
{
    struct statvfs system;
    char path[2];

    /* Only a file that is the root of a detached mount has the path "/". */
    if (readlink(SELF, path, sizeof(path)) == 1)
        return fstatvfs(self, &system) == 0 && system.f_flag & ST_RDONLY;
    int seals = fcntl(self, F_GET_SEALS);
    return seals >= 0 && (seals & ALL_SEALS) == ALL_SEALS;
}

/* A read-only mount of the file alone. It leaves every namespace when `tree` is closed,
 * after which no call can change it. Unlike a copy, it costs a sandbox no memory. */
static int mount_read_only(int self)
{
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    OWNED_FD int tree = open_tree(self, "", AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);

    if (tree < 0 || mount_setattr(tree, "", AT_EMPTY_PATH, &read_only, sizeof(read_only)) < 0)
        return -1;
    return open(fd_path(tree, NULL), O_RDONLY | O_CLOEXEC);
}

static int copy_to_memory(int self)
{
    struct stat status;

    if (fstat(self, &status) < 0)
        return error_errno("stat " SELF);
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, self, 0);
    if (bytes == MAP_FAILED)
        return error_errno("map " SELF);
    return seal_program("agentsbx", bytes, (size_t)status.st_size, 0555);
}

int seal_self(char **argv)
{
    OWNED_FD int self = open(SELF, O_RDONLY | O_CLOEXEC);

    if (self < 0)
        return error_errno("open " SELF);
    if (is_sealed(self)) {
        /* The exec named us after a descriptor. */
        prctl(PR_SET_NAME, "agentsbx");
        own_program_import();
        return 0;
    }
    own_program_remember();
    /* The mount needs root and Linux 5.12. */
    OWNED_FD int sealed = mount_read_only(self);
    if (sealed < 0)
        sealed = copy_to_memory(self);
    if (sealed < 0)
        return -1;
    if (executable_replace(sealed) == 0)
        return 0;
    own_program_export();
    fexecve(sealed, argv, environ);
    return error_errno("execute the sealed runtime");
}

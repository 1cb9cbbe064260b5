/* The root of an engine: see base/engine_root.h. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/engine_root.h"
#include "base/fd.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/mount.h"
#include "linux/rootfs/steps.h"

#define INERT (MS_NOSUID | MS_NODEV | MS_NOEXEC)

static int add_file(const struct rootfs *rootfs, int top, const char *path, const char *host_path)
{
    OWNED_FD int source = rootfs_open_host(rootfs, host_path);
    struct stat status;

    if (source < 0 || fstat(source, &status) < 0)
        return -1;

    OWNED_FD int target = safepath_make(top, path, S_ISDIR(status.st_mode) ? S_IFDIR : S_IFREG);
    OWNED_FD int bound = target < 0 ? -1 : mount_bind(source, target, true);
    return bound < 0 ? -1 : mount_make_read_only(bound);
}

static int add_filesystem(int top, const char *path, const char *type, unsigned long flags,
                          const char *data)
{
    OWNED_FD int target = safepath_make(top, path, S_IFDIR);

    return target < 0 ? -1 : mount_filesystem(target, type, type, INERT | flags, data);
}

/* The host's root needs no capability to write kernel.core_pattern. A user namespace can mount a
 * /proc only as one that is wholly visible already, which the read-only one is. */
static int add_proc(const struct rootfs *rootfs, int top)
{
    static const char *const settings[] = {"bus",           "fs",   "irq", "sys",
                                           "sysrq-trigger", "acpi", "scsi"};

    if (add_filesystem(top, "/proc", "proc", 0, NULL) < 0 ||
        (rootfs->engine->makes_namespaces &&
         add_filesystem(top, "/.proc", "proc", MS_RDONLY, NULL) < 0))
        return -1;
    FOR_EACH_IN_ARRAY(name, settings) {
        OWNED_FD int file = openat(top, arena_printf("proc/%s", *name), O_PATH | O_CLOEXEC);
        OWNED_FD int bound = file < 0 ? -1 : mount_bind(file, file, true);

        if (file >= 0 && (bound < 0 || mount_make_read_only(bound) < 0))
            return -1;
    }
    return 0;
}

static int furnish(const struct rootfs *rootfs, int top)
{
    static const char *const devices[] = {"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"};

    FOR_EACH_IN_ARRAY(device, devices)
        if (add_file(rootfs, top, *device, *device) < 0)
            return -1;
    if (add_filesystem(top, ENGINE_RUN, "tmpfs", 0, "mode=1777,size=64m") < 0 ||
        add_filesystem(top, "/tmp", "tmpfs", 0, "mode=1777,size=64m") < 0)
        return -1;
    return add_proc(rootfs, top);
}

int rootfs_make_engine_root(struct rootfs *rootfs)
{
    /* Any folder would do that exists on every host and holds no file of an engine's. */
    OWNED_FD int place = open("/proc", O_PATH | O_CLOEXEC);

    if (mount_filesystem(place, "tmpfs", "agentsbx-engine", INERT, "mode=755") < 0)
        return -1;

    OWNED_FD int top = open("/proc", O_PATH | O_CLOEXEC);
    FOR_EACH(file, rootfs->engine->files)
        if (add_file(rootfs, top, file->key, file->value) < 0)
            return error_wrap("%s", file->value);
    if (!rootfs->engine->bare && furnish(rootfs, top) < 0)
        return -1;

    OWNED_FD int inner = safepath_make(top, ENGINE_ROOTFS, S_IFDIR);
    if (inner < 0 || mount_attach(rootfs->root, inner) < 0 || mount_make_read_only(top) < 0)
        return -1;
    return fd_take(&top);
}

int rootfs_enter_from_engine(void)
{
    OWNED_FD int top = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (top < 0 || chroot(ENGINE_ROOTFS) < 0 || chdir("/") < 0)
        return error_errno("enter the sandbox's root");
    return fd_take(&top);
}

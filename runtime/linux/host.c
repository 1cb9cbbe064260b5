#include "linux/host.h"

#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/safepath.h"

int host_check_release(const char *release)
{
    if (strverscmp(release, KERNEL_OLDEST) < 0)
        return error_new("Linux %s is too old: agentsbx needs " KERNEL_OLDEST " or later", release);
    return 0;
}

int host_check_kernel(void)
{
    struct utsname system;

    return uname(&system) < 0 ? error_errno("uname") : host_check_release(system.release);
}

int host_open_proc(void)
{
    OWNED_FD int proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct statfs system;

    if (proc < 0 || fstatfs(proc, &system) < 0)
        return error_errno("open /proc");
    if (system.f_type != PROC_SUPER_MAGIC)
        return error_new("/proc is not the kernel's procfs: mount it");
    return fd_take(&proc);
}

int host_write_proc(int proc, const char *path, const char *text)
{
    OWNED_FD int fd = safepath_resolve(proc, path, O_WRONLY,
                                       RESOLVE_BENEATH | RESOLVE_NO_XDEV | RESOLVE_NO_MAGICLINKS);

    if (fd < 0)
        return -1;
    if (write(fd, text, strlen(text)) < 0)
        return error_errno("write \"%.128s\" to %s", text, path);
    return 0;
}

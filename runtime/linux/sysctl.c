#include "linux/sysctl.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/host.h"

int sysctl_check(const struct oci_config *config, uint32_t own_namespaces)
{
    FOR_EACH(setting, config->linux.sysctl)
        if (!(own_namespaces & oci_sysctl_namespace(setting->key)))
            return error_new("config.json: linux.sysctl: \"%s\" would change the host, whose "
                             "namespace the container joins: remove it",
                             setting->key);
    return 0;
}

static int apply_one(int sys, const struct pair *setting)
{
    const char *path = oci_sysctl_path(setting->key);

    /* The file is closed to a user namespace's root, but the call is not. */
    if (text_equal(path, "kernel/domainname"))
        return setdomainname(setting->value, strlen(setting->value)) < 0 ? error_errno("set") : 0;
    return host_write_proc(sys, path, setting->value);
}

int sysctl_apply(int proc, const struct oci_config *config)
{
    struct statfs system;

    if (config->linux.sysctl.count == 0)
        return 0;
    /* Where the runtime itself is in a container, this folder is often a mount of its own. */
    OWNED_FD int sys = safepath_resolve(proc, "sys", O_PATH, RESOLVE_NO_SYMLINKS);
    if (sys < 0 || fstatfs(sys, &system) < 0 || system.f_type != PROC_SUPER_MAGIC)
        return error_new("linux.sysctl: /proc/sys is hidden from the runtime");
    FOR_EACH(setting, config->linux.sysctl)
        if (apply_one(sys, setting) < 0)
            return error_wrap("linux.sysctl %s", setting->key);
    return 0;
}

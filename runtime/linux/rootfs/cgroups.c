/* A mount of type cgroup shows the container its own cgroup and nothing above or beside it. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/mount.h"
#include "linux/rootfs/steps.h"

static int bind_cgroup(const struct rootfs *rootfs, const char *path, int target,
                       unsigned long flags)
{
    OWNED_FD int source = rootfs_open_host(rootfs, path);
    OWNED_FD int bound = source < 0 ? -1 : mount_bind(source, target, false);

    return bound < 0 || mount_set_flags(bound, flags, 0) < 0 ? -1 : fd_take(&bound);
}

/* One v1 hierarchy. "cpu,cpuacct" also gets a link for each of its controllers. */
static int add_hierarchy(const struct rootfs *rootfs, int folder, const struct pair *hierarchy,
                         unsigned long flags)
{
    if (mkdirat(folder, hierarchy->key, 0755) < 0)
        return error_errno("make %s", hierarchy->key);

    OWNED_FD int target = safepath_open(folder, hierarchy->key, O_PATH);
    OWNED_FD int bound = target < 0 ? -1 : bind_cgroup(rootfs, hierarchy->value, target, flags);
    if (bound < 0)
        return -1;
    string_list controllers = text_split(hierarchy->key, ",");
    FOR_EACH(name, controllers)
        if (controllers.count > 1 && symlinkat(hierarchy->key, folder, *name) < 0)
            return error_errno("link %s", *name);
    return 0;
}

static int add_hierarchies(const struct rootfs *rootfs, const char *destination, int target,
                           unsigned long flags)
{
    if (mount_filesystem(target, "tmpfs", "tmpfs", MS_NOSUID | MS_NODEV | MS_NOEXEC,
                         rootfs_mount_data(rootfs, text_split("mode=755", ","))) < 0)
        return -1;

    OWNED_FD int folder = safepath_open(rootfs->root, destination, O_PATH);
    if (folder < 0)
        return -1;
    FOR_EACH(hierarchy, rootfs->cgroups)
        if (add_hierarchy(rootfs, folder, hierarchy, flags) < 0)
            return -1;
    return flags & MS_RDONLY && mount_make_read_only(folder) < 0 ? -1 : fd_take(&folder);
}

int rootfs_mount_cgroups(const struct rootfs *rootfs, size_t index, int target)
{
    const char *destination = rootfs->config->mounts.items[index].destination;
    unsigned long flags = rootfs->options[index].set;
    bool unified = rootfs->cgroups.count == 1 && text_empty(rootfs->cgroups.items[0].key);
    OWNED_FD int mounted = unified
                               ? bind_cgroup(rootfs, rootfs->cgroups.items[0].value, target, flags)
                               : add_hierarchies(rootfs, destination, target, flags);

    return mounted < 0 || mount_propagate(mounted, MS_PRIVATE | MS_REC) < 0 ? -1
                                                                            : fd_take(&mounted);
}

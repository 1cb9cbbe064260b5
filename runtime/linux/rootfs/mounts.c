/* The entries of `mounts`. */
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/idmap.h"
#include "linux/lsm.h"
#include "linux/mount.h"
#include "linux/rootfs/steps.h"

/* What lxcfs and the like stand in for. Any other mount there could fake a label or a sysctl. */
static const char *const replaceable_in_proc[] = {
    "/proc/cpuinfo",
    "/proc/diskstats",
    "/proc/loadavg",
    "/proc/meminfo",
    "/proc/net/dev",
    "/proc/slabinfo",
    "/proc/stat",
    "/proc/swaps",
    "/proc/sys/crypto/fips_enabled",
    "/proc/uptime",
    "/proc/sys/kernel/ns_last_pid",
};

static bool is_procfs(int fd)
{
    struct statfs system;

    return fstatfs(fd, &system) < 0 || system.f_type == PROC_SUPER_MAGIC;
}

static int check_proc_rules(const struct rootfs *rootfs, const char *path, int target, bool of_proc)
{
    OWNED_FD int proc_folder = openat(rootfs->root, "proc", O_PATH | O_NOFOLLOW | O_CLOEXEC);

    if (same_file(target, proc_folder))
        return of_proc ? 0 : error_new("only a proc file system may be mounted at /proc");
    if (!is_procfs(target))
        return 0;
    FOR_EACH_IN_ARRAY(allowed, replaceable_in_proc)
        if (text_equal(path, *allowed))
            return 0;
    return error_new("it lies inside /proc, where nothing may be mounted");
}

/* `source` is the clone of a bind mount, or -1. */
static int open_target(const struct rootfs *rootfs, const struct oci_mount *entry, int source)
{
    const char *path = path_clean(entry->destination);
    struct stat status = {.st_mode = S_IFDIR};

    if (source >= 0 && fstat(source, &status) < 0)
        return error_errno("stat %s", entry->source);
    /* Not `path`, in which ".." has lost its meaning after a link. */
    char *destination = arena_strdup(entry->destination);
    for (size_t end = strlen(destination); end > 1 && destination[end - 1] == '/';)
        destination[--end] = '\0';
    OWNED_FD int target =
        safepath_make(rootfs->root, destination, S_ISDIR(status.st_mode) ? S_IFDIR : S_IFREG);
    if (target < 0)
        return -1;
    if (same_file(target, rootfs->root) && text_equal(path, "/"))
        return error_new("nothing may cover the root: set root.path instead");

    bool of_proc = source < 0 ? text_equal(entry->type, "proc") : is_procfs(source);
    if (check_proc_rules(rootfs, path, target, of_proc) < 0)
        return -1;
    /* Through a link, the masks would miss it. */
    if (source < 0 && (of_proc || text_equal(entry->type, "sysfs"))) {
        OWNED_FD int direct =
            safepath_resolve(rootfs->root, path, O_PATH, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);

        if (!same_file(direct, target))
            return error_new("it is a symbolic link in the image: make it a plain folder");
    }
    return fd_take(&target);
}

int rootfs_idmap_for(pid_t child, const struct rootfs *rootfs, size_t index, int clone)
{
    if (index >= rootfs->config->mounts.count || !rootfs->options[index].idmap)
        return error_new("mount %zu is not idmapped", index);

    const struct oci_mount *entry = &rootfs->config->mounts.items[index];
    const struct mount_options *options = &rootfs->options[index];
    OWNED_FD int maps = entry->uid_mappings.count
                            ? idmap_namespace(entry->uid_mappings, entry->gid_mappings)
                            : open(arena_printf("/proc/%d/ns/user", child), O_RDONLY | O_CLOEXEC);
    if (maps < 0)
        return entry->uid_mappings.count ? -1 : error_errno("open the user namespace");

    struct mount_attr idmap = {.attr_set = MOUNT_ATTR_IDMAP, .userns_fd = (uint64_t)maps};
    if (mount_setattr(clone, "", AT_EMPTY_PATH | (options->idmap_tree ? AT_RECURSIVE : 0), &idmap,
                      sizeof(idmap)) < 0)
        return error_errno("idmap (it needs root, Linux 5.12 and a file system that supports it)");
    return 0;
}

/* In the container's namespace, where the source may lie under an earlier mount of the config. */
static int clone_source(const struct rootfs *rootfs, size_t index)
{
    const struct mount_options *options = &rootfs->options[index];

    if (text_listed(options->data, MOUNT_OPTION_PUBLIC))
        return rootfs_public_view(rootfs, &rootfs->config->mounts.items[index]);

    OWNED_FD int source = rootfs_open_host(rootfs, rootfs->config->mounts.items[index].source);
    OWNED_FD int clone = source < 0 ? -1 : mount_clone(source, options->set & MS_REC);
    if (clone < 0 ||
        (options->idmap && rootfs->parent.idmap(rootfs->parent.context, index, clone) < 0))
        return -1;
    return fd_take(&clone);
}

/* Each of the next functions returns the new mount. */

static int add_bind(const struct rootfs *rootfs, size_t index)
{
    const struct oci_mount *entry = &rootfs->config->mounts.items[index];
    const struct mount_options *options = &rootfs->options[index];
    unsigned long flags = options->set & ~(unsigned long)(MS_BIND | MS_REC | MS_REMOUNT);
    bool exists = options->set & MS_REMOUNT;
    OWNED_FD int bound = exists ? safepath_open(rootfs->root, entry->destination, O_PATH)
                                : clone_source(rootfs, index);

    if (bound < 0)
        return -1;
    if (!exists) {
        OWNED_FD int target = open_target(rootfs, entry, bound);

        if (target < 0 || mount_attach(bound, target) < 0)
            return -1;
    }
    if ((flags || options->cleared) && mount_set_flags(bound, flags, options->cleared) < 0)
        return -1;
    return fd_take(&bound);
}

static int add_tmpfs(struct rootfs *rootfs, size_t index, int target, bool existed)
{
    const struct oci_mount *entry = &rootfs->config->mounts.items[index];
    const struct mount_options *options = &rootfs->options[index];
    string_list data = {0};
    struct stat beneath;

    /* It takes the mode of the folder that it covers, unless an option says otherwise. */
    if (existed && fstat(target, &beneath) == 0)
        LIST_APPEND(data, arena_printf("mode=%o", beneath.st_mode & ALLPERMS));
    FOR_EACH(option, options->data)
        LIST_APPEND(data, *option);
    if (mount_filesystem(target, "tmpfs", entry->source ?: "tmpfs",
                         options->set & ~(unsigned long)MS_RDONLY,
                         rootfs_mount_data(rootfs, data)) < 0)
        return -1;

    OWNED_FD int mounted = safepath_open(rootfs->root, entry->destination, O_PATH);
    if (mounted < 0 || (options->copy_up && copy_folder(target, mounted) < 0))
        return -1;
    if (options->set & MS_RDONLY)
        LIST_APPEND(rootfs->read_only_later, fcntl(mounted, F_DUPFD_CLOEXEC, 0));
    return fd_take(&mounted);
}

/* It refuses a context option, so SELinux's label goes on its top folder, while that is writable.
 */
static int add_mqueue(struct rootfs *rootfs, size_t index, int target)
{
    const struct oci_mount *entry = &rootfs->config->mounts.items[index];
    const struct mount_options *options = &rootfs->options[index];
    unsigned long later = rootfs->mount_label ? options->set & MS_RDONLY : 0;

    if (mount_filesystem(target, "mqueue", entry->source ?: "mqueue", options->set & ~later,
                         text_join(options->data, ",")) < 0)
        return -1;

    OWNED_FD int mounted = safepath_open(rootfs->root, entry->destination, O_PATH);
    if (mounted < 0 || lsm_label_file(mount_path(mounted), rootfs->mount_label) < 0 ||
        (later && mount_make_read_only(mounted) < 0))
        return -1;
    return fd_take(&mounted);
}

static int add_filesystem(struct rootfs *rootfs, size_t index)
{
    const struct oci_mount *entry = &rootfs->config->mounts.items[index];
    const struct mount_options *options = &rootfs->options[index];
    bool is_tmpfs = text_equal(entry->type, "tmpfs") && !(options->set & MS_REMOUNT);
    OWNED_FD int earlier = is_tmpfs ? safepath_open(rootfs->root, entry->destination, O_PATH) : -1;
    OWNED_FD int target = open_target(rootfs, entry, -1);

    if (target < 0)
        return -1;
    if (is_tmpfs)
        return add_tmpfs(rootfs, index, target, earlier >= 0);
    if (text_equal(entry->type, "cgroup") || text_equal(entry->type, "cgroup2"))
        return rootfs_mount_cgroups(rootfs, index, target);
    if (text_equal(entry->type, "mqueue"))
        return add_mqueue(rootfs, index, target);

    /* These have labels of the kernel's own, and refuse a context. */
    bool labelled = !text_equal(entry->type, "proc") && !text_equal(entry->type, "sysfs");
    const char *data =
        labelled ? rootfs_mount_data(rootfs, options->data) : text_join(options->data, ",");
    if (mount_filesystem(target, entry->type, entry->source ?: entry->type, options->set, data) < 0)
        return -1;
    return safepath_open(rootfs->root, entry->destination, O_PATH);
}

/* Found inside the root, so that a link put in its place leads to nothing of the host's. */
static int pin(const struct rootfs *rootfs, const char *path)
{
    OWNED_FD int folder = safepath_open(rootfs->root, path, O_PATH | O_DIRECTORY);

    if (folder < 0)
        return error_number() == ENOENT ? 0 : -1;

    OWNED_FD int bound = mount_bind(folder, folder, true);
    return bound < 0 ? -1 : 0;
}

int rootfs_add_mount(struct rootfs *rootfs, size_t index)
{
    if (text_equal(rootfs->config->mounts.items[index].type, MOUNT_TYPE_PIN))
        return pin(rootfs, rootfs->config->mounts.items[index].destination);

    const struct mount_options *options = &rootfs->options[index];
    struct mount_attr tree = {.attr_set = options->tree_set, .attr_clr = options->tree_cleared};
    OWNED_FD int mounted = options->bind ? add_bind(rootfs, index) : add_filesystem(rootfs, index);

    if (mounted < 0)
        return -1;
    FOR_EACH(propagation, options->propagation)
        if (mount_propagate(mounted, *propagation) < 0)
            return -1;
    if ((tree.attr_set || tree.attr_clr) &&
        mount_setattr(mounted, "", AT_EMPTY_PATH | AT_RECURSIVE, &tree, sizeof(tree)) < 0)
        return error_errno("recursive options (they need Linux 5.12)");
    return rootfs_cover_bind(rootfs, &rootfs->config->mounts.items[index], mounted);
}

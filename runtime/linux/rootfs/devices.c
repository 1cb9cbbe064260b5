/* The nodes and links of /dev, and linux.devices. */
#include <libgen.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/mount.h"
#include "linux/rootfs/steps.h"

static const struct oci_device standard_devices[] = {
    {"/dev/null", S_IFCHR, .major = 1, .minor = 3},
    {"/dev/zero", S_IFCHR, .major = 1, .minor = 5},
    {"/dev/full", S_IFCHR, .major = 1, .minor = 7},
    {"/dev/random", S_IFCHR, .major = 1, .minor = 8},
    {"/dev/urandom", S_IFCHR, .major = 1, .minor = 9},
    {"/dev/tty", S_IFCHR, .major = 5, .minor = 0},
};

static const struct pair standard_links[] = {
    {"fd", "/proc/self/fd"},       {"stdin", "/proc/self/fd/0"}, {"stdout", "/proc/self/fd/1"},
    {"stderr", "/proc/self/fd/2"}, {"ptmx", "pts/ptmx"},
};

static bool is_device(int fd, const struct oci_device *device)
{
    struct stat status;

    return fstat(fd, &status) == 0 && (status.st_mode & S_IFMT) == device->type &&
           (device->type == S_IFIFO || status.st_rdev == makedev(device->major, device->minor));
}

/* In a user namespace no node can be made, so the host's own is bound. */
static int bind_device(const struct rootfs *rootfs, const struct oci_device *device)
{
    OWNED_FD int source = rootfs_open_host(rootfs, device->host_path ?: device->path);

    if (source < 0 || !is_device(source, device))
        return error_new("it cannot be made here, and the host has no such device at that path");

    OWNED_FD int target = safepath_make(rootfs->root, device->path, S_IFREG);
    OWNED_FD int bound = target < 0 ? -1 : mount_bind(source, target, false);
    return bound < 0 ? -1 : 0;
}

static int check_existing(const struct rootfs *rootfs, int folder, const char *name,
                          const struct oci_device *device)
{
    OWNED_FD int existing = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;

    if (is_device(existing, device))
        return 0;
    /* The mount point that an earlier run in a user namespace left. */
    if (fstat(existing, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0)
        return bind_device(rootfs, device);
    return error_new("another file is there: remove it, or mount a tmpfs at /dev");
}

/* Drivers may get other numbers after a reboot, and the old ones would open another device. */
static int check_numbers(const struct rootfs *rootfs, const struct oci_device *device)
{
    OWNED_FD int node = rootfs_open_host(rootfs, device->host_path);

    if (node < 0 || !is_device(node, device))
        return error_new("the host's %s has gone or has other numbers now: start a new sandbox",
                         device->host_path);
    return 0;
}

static int add_device(const struct rootfs *rootfs, const struct oci_device *device)
{
    mode_t mode = device->file_mode.set ? device->file_mode.value & ALLPERMS : 0666;
    const char *name = basename(arena_strdup(device->path));
    OWNED_FD int folder = safepath_make(rootfs->root, dirname(arena_strdup(device->path)), S_IFDIR);

    if (folder < 0 || (device->host_path && check_numbers(rootfs, device) < 0))
        return -1;
    if (mknodat(folder, name, device->type | mode, makedev(device->major, device->minor)) < 0) {
        if (errno == EEXIST)
            return check_existing(rootfs, folder, name, device);
        return errno == EPERM ? bind_device(rootfs, device) : error_errno("mknod");
    }
    if ((device->uid || device->gid) &&
        fchownat(folder, name, device->uid, device->gid, AT_SYMLINK_NOFOLLOW) < 0)
        return error_errno("chown");
    return 0;
}

static int add_links(const struct rootfs *rootfs)
{
    OWNED_FD int dev = safepath_make(rootfs->root, "/dev", S_IFDIR);

    if (dev < 0)
        return -1;
    /* An image's own ptmx might lead to the host's terminals. */
    unlinkat(dev, "ptmx", 0);
    FOR_EACH_IN_ARRAY(link, standard_links)
        if (symlinkat(link->value, dev, link->key) < 0 && errno != EEXIST)
            return error_errno("link /dev/%s", link->key);
    if (faccessat(rootfs->proc, "kcore", F_OK, 0) == 0 &&
        symlinkat("/proc/kcore", dev, "core") < 0 && errno != EEXIST)
        return error_errno("link /dev/core");
    return 0;
}

static bool has_mount(const struct oci_config *config, const char *path, bool bind_only)
{
    FOR_EACH(entry, config->mounts)
        if (text_equal(path_clean(entry->destination), path) &&
            (!bind_only || oci_mount_is_bind(entry)))
            return true;
    return false;
}

static bool is_configured(const struct oci_config *config, const char *path)
{
    FOR_EACH(device, config->linux.devices)
        if (text_equal(path_clean(device->path), path))
            return true;
    return false;
}

int rootfs_add_devices(const struct rootfs *rootfs)
{
    const struct oci_config *config = rootfs->config;

    /* A bound /dev is somebody else's, most often the host's. */
    if (has_mount(config, "/dev", true))
        return 0;
    /* A mount of the config's at a device's path wins over the device. */
    FOR_EACH_IN_ARRAY(device, standard_devices)
        if (!is_configured(config, device->path) && add_device(rootfs, device) < 0 &&
            !has_mount(config, device->path, false))
            return error_wrap("device %s", device->path);
    FOR_EACH(listed, config->linux.devices) {
        struct oci_device device = *listed;

        device.path = path_clean(device.path);
        if (!text_equal(device.path, "/dev/ptmx") && add_device(rootfs, &device) < 0 &&
            !has_mount(config, device.path, false))
            return error_wrap("device %s", device.path);
    }
    return add_links(rootfs);
}

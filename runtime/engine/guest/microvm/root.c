/* The host has assembled the sandbox's root, and enforces what is read-only in it. Here it gets the
 * mounts that only the guest's kernel can give. */
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"
#include "engine/guest/microvm/parts.h"
#include "linux/rootfs/rootfs.h"

/* The share, and a second view of it that stays uncovered, as the source of binds. */
#define ROOT "/sandbox"
#define SHARE "/share"

static void add_mount(struct oci_config *config, const char *destination, const char *type,
                      const char *source, const char *options)
{
    LIST_APPEND(config->mounts, (struct oci_mount){.destination = destination,
                                                   .type = type,
                                                   .source = source,
                                                   .options = text_split(options, ",")});
}

/* An engine binds a folder of its own there. Shared memory should not cross virtiofs. */
static void add_shared_memory(struct oci_config *config)
{
    struct statvfs hosts;

    if (statvfs(SHARE "/dev/shm", &hosts) == 0)
        add_mount(config, "/dev/shm", "tmpfs", "shm",
                  arena_printf("nosuid,noexec,nodev,mode=1777,size=%lu",
                               hosts.f_blocks * hosts.f_frsize));
}

static bool has_folder(const char *path)
{
    struct stat status;

    return lstat(arena_printf(SHARE "%s", path), &status) == 0 && S_ISDIR(status.st_mode);
}

static void add_kernel_mounts(struct oci_config *config)
{
    if (has_folder("/proc"))
        add_mount(config, "/proc", "proc", "proc", "nosuid,noexec,nodev");
    if (has_folder("/sys")) {
        add_mount(config, "/sys", "sysfs", "sysfs", "nosuid,noexec,nodev,ro");
        add_mount(config, "/sys/fs/cgroup", "bind", GUEST_CGROUP, "bind,nosuid,noexec,nodev,ro");
    }
    add_mount(config, "/dev", "tmpfs", "tmpfs", "nosuid,mode=755,size=65536k");
    add_mount(config, "/dev/pts", "devpts", "devpts",
              "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620,gid=5");
    add_mount(config, "/dev/mqueue", "mqueue", "mqueue", "nosuid,noexec,nodev");
    add_shared_memory(config);
}

/* The host has dealt with the other paths. */
static string_list in_kernel_trees(string_list paths)
{
    string_list kept = {0};

    FOR_EACH(path, paths)
        if (path_within(path_clean(*path), "/proc") || path_within(path_clean(*path), "/sys"))
            LIST_APPEND(kept, *path);
    return kept;
}

/* Such as /dev/termination-log, which the guest's own /dev would hide. */
static void add_mounts_in_dev(const struct engine_job *job, struct oci_config *config)
{
    string_list own = text_split("/dev /dev/pts /dev/mqueue /dev/shm /dev/console", " ");

    FOR_EACH(mount, job->mounts) {
        const char *path = path_clean(mount->destination);

        if (path_within(path, "/dev") && !text_listed(own, path))
            add_mount(config, path, "bind", arena_printf(SHARE "%s", path), "bind");
    }
}

int root_enter(const struct engine_job *job)
{
    static struct oci_config config = {.root.path = ROOT};
    struct rootfs rootfs;

    if (mkdir(SHARE, 0700) < 0 || mkdir(ROOT, 0700) < 0 ||
        mount(MICROVM_SHARE_TAG, SHARE, "virtiofs", MS_NODEV, NULL) < 0 ||
        mount(SHARE, ROOT, NULL, MS_BIND, NULL) < 0)
        return error_errno("mount the sandbox's root");
    add_kernel_mounts(&config);
    add_mounts_in_dev(job, &config);
    config.linux.readonly_paths = in_kernel_trees(job->readonly_paths);
    config.linux.masked_paths = in_kernel_trees(job->masked_paths);
    if (rootfs_plan(&config, &rootfs) < 0)
        return -1;
    /* An initramfs cannot be pivoted away from. */
    rootfs.own_namespace = rootfs.no_pivot = true;
    rootfs.proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return rootfs_assemble(&rootfs) < 0 ? -1 : rootfs_enter(&rootfs);
}

/* The host has assembled the sandbox's root, and enforces what is read-only in it. Here it gets the
 * mounts that only the guest's kernel can give. */
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/arena.h"
#include "base/file.h"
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

static bool is_guests_own(const char *path)
{
    return text_listed(text_split("/ /dev /dev/pts /dev/mqueue /dev/shm /dev/console", " "), path);
}

/* Binds a part of the share at its own path again: for its flags, or because the guest's /dev hides
 * it. The dot makes the kernel enter the submount that virtiofsd announces there. */
static void add_bind(struct oci_config *config, const struct oci_mount *mount)
{
    const char *path = mount->destination;

    add_mount(config, path, "bind", arena_printf(SHARE "%s%s", path, has_folder(path) ? "/." : ""),
              arena_printf("bind,nodev,%s", text_join(mount->options, ",")));
}

static int mount_share(const struct engine_job *job)
{
    string_list options = job->mounts.count ? job->mounts.items[0].options : (string_list){0};
    unsigned long flags = MS_NODEV | (text_listed(options, "ro") ? MS_RDONLY : 0) |
                          (text_listed(options, "noexec") ? MS_NOEXEC : 0) |
                          (text_listed(options, "nosuid") ? MS_NOSUID : 0);

    if (mkdir(SHARE, 0700) < 0 || mkdir(ROOT, 0700) < 0 ||
        mount(MICROVM_SHARE_TAG, SHARE, "virtiofs", MS_NODEV, NULL) < 0 ||
        mount(SHARE, ROOT, NULL, MS_BIND, NULL) < 0 ||
        mount(NULL, ROOT, NULL, MS_REMOUNT | MS_BIND | flags, NULL) < 0)
        return error_errno("mount the sandbox's root");
    return 0;
}

int root_enter(const struct engine_job *job)
{
    static struct oci_config config = {.root.path = ROOT};
    struct rootfs rootfs;

    if (mount_share(job) < 0)
        return -1;
    add_kernel_mounts(&config);
    FOR_EACH(mount, job->mounts)
        if (!is_guests_own(mount->destination))
            add_bind(&config, mount);
    config.linux.readonly_paths = job->readonly_paths;
    config.linux.masked_paths = job->masked_paths;
    if (rootfs_plan(&config, &rootfs) < 0)
        return -1;
    /* An initramfs cannot be pivoted away from. */
    rootfs.own_namespace = rootfs.no_pivot = true;
    rootfs.proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return rootfs_assemble(&rootfs) < 0 ? -1 : rootfs_enter(&rootfs);
}

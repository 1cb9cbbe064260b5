#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/mountinfo.h"
#include "base/safepath.h"
#include "base/task.h"
#include "base/text.h"
#include "checkpoint/external.h"
#include "linux/mount.h"
#include "linux/rootfs/steps.h"

/* In the state folder. Only CRIU's mount namespace has anything there. */
#define STAGE "stage"

/* A file system that exists only for the container, and that CRIU knows how to save. Masks could be
 * left to it too, but it would run tar for each. */
static bool is_internal(const struct mountinfo *mount, mountinfo_list hosts,
                        const struct oci_config *config)
{
    FOR_EACH(other, hosts)
        if (text_equal(other->device, mount->device))
            return false;
    if (text_equal(mount->type, "tmpfs"))
        return !text_equal(mount->source, VOLUME_SOURCE) &&
               !(text_listed(mount->super_options, "ro") &&
                 text_listed(config->linux.masked_paths, mount->point));
    return text_listed(text_split("proc devpts mqueue", " "), mount->type);
}

static const char *key_of(size_t index)
{
    return arena_printf("mount-%zu", index);
}

int mounts_declare(const struct container *container, struct metadata *metadata)
{
    const char *path = arena_printf("/proc/%d/mountinfo", container->state.init.pid);
    mountinfo_list mounts, hosts;

    if (mountinfo_read(AT_FDCWD, path, &mounts) < 0 ||
        mountinfo_read(AT_FDCWD, "/proc/self/mountinfo", &hosts) < 0)
        return -1;
    FOR_EACH(mount, mounts) {
        if (text_equal(mount->point, "/") || text_listed(metadata->mounts, mount->point) ||
            is_internal(mount, hosts, &container->config))
            continue;
        if (lazy_criu_add_ext_mount(mount->point, key_of(metadata->mounts.count)) < 0)
            return error_new("libcriu is out of memory");
        LIST_APPEND(metadata->mounts, mount->point);
    }
    return 0;
}

int mounts_supply(const struct launch *launch, const struct metadata *metadata)
{
    char folder[PATH_MAX] = "";

    if (mkdirat(launch->state_dir, STAGE, 0700) < 0 ||
        readlink(fd_path(launch->state_dir, NULL), folder, sizeof(folder) - 1) < 0)
        return error_errno("make %s/" STAGE, launch->state_path);
    /* CRIU's newer way gives all slaves of one host mount the master of a single source, which the
     * kernel refuses unless that source holds them all. The older keeps each source's own. */
    lazy_criu_set_mntns_compat_mode(true);
    int result = lazy_criu_set_root(arena_printf("%s/" STAGE "/root", folder));
    for (size_t i = 0; i < metadata->mounts.count && result == 0; i++)
        result =
            lazy_criu_add_ext_mount(key_of(i), arena_printf("%s/" STAGE "/%s", folder, key_of(i)));
    return result < 0 ? error_new("libcriu is out of memory") : 0;
}

/* CRIU follows links in the paths that it is given, so it is given none that leads into the root.
 */
static int stage_one(int stage, const char *name, int source)
{
    struct statx status;

    if (statx(source, "", AT_EMPTY_PATH, STATX_TYPE, &status) < 0 ||
        !(status.stx_attributes & STATX_ATTR_MOUNT_ROOT))
        return error_new("the bundle has no mount there: use the config that was checkpointed");

    OWNED_FD int target = safepath_make(stage, name, S_ISDIR(status.stx_mode) ? S_IFDIR : S_IFREG);
    OWNED_FD int bound = target < 0 ? -1 : mount_bind(source, target, false);
    return bound < 0 ? -1 : 0;
}

static int open_stage(const struct launch *launch)
{
    const char *path = arena_printf("%s/" STAGE, launch->state_path);

    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
        mount("tmpfs", path, "tmpfs", 0, "mode=700") < 0)
        return error_errno("mount %s", path);
    return dir_make(AT_FDCWD, path, 0700);
}

static int open_path(void *context, const char *path)
{
    (void)context;
    return rootfs_open_for(getpid(), path);
}

static int idmap(void *rootfs, size_t index, int clone)
{
    return rootfs_idmap_for(getpid(), rootfs, index, clone);
}

int mounts_stage(const struct launch *launch, const struct metadata *metadata)
{
    struct rootfs *rootfs = launch->rootfs;

    OWNED_FD int stage = open_stage(launch);
    rootfs->proc = launch->proc;
    rootfs->parent = (struct rootfs_parent){open_path, idmap, rootfs};
    if (stage < 0 || rootfs_assemble(rootfs) < 0 || rootfs_restrict_paths(rootfs) < 0 ||
        stage_one(stage, "root", rootfs->root) < 0)
        return -1;
    for (size_t i = 0; i < metadata->mounts.count; i++) {
        OWNED_FD int source = safepath_open(rootfs->root, metadata->mounts.items[i], O_PATH);

        if (stage_one(stage, key_of(i), source) < 0)
            return error_wrap("the checkpoint's mount %s", metadata->mounts.items[i]);
    }
    return 0;
}

static int make_root_read_only(void *context)
{
    const struct launch *launch = context;
    OWNED_FD int mounts =
        open(arena_printf("/proc/%d/ns/mnt", launch->launched.pid), O_RDONLY | O_CLOEXEC);

    if (setns(mounts, CLONE_NEWNS) < 0)
        return error_errno("join the container's mounts");

    OWNED_FD int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0 || fchdir(launch->proc) < 0)
        return error_errno("open the container's root");
    return mount_make_read_only(root);
}

/* CRIU restores the flags of every mount but the root, where it may have a folder to make. */
int mounts_finish(const struct launch *launch)
{
    struct task task;

    if (!launch->config->root.readonly)
        return 0;
    if (task_start(&task, make_root_read_only, (void *)launch) < 0 || task_finish(&task) < 0)
        return error_wrap("root.readonly");
    return 0;
}

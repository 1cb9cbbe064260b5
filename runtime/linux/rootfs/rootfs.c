#include "linux/rootfs/rootfs.h"

#include <libgen.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/engine_root.h"
#include "base/fd.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/lsm.h"
#include "linux/mount.h"
#include "linux/rootfs/steps.h"

static void plan_backing(struct rootfs *rootfs)
{
    const struct oci_linux *linux = &rootfs->config->linux;
    struct backing *backing = &rootfs->backing;

    *backing = (struct backing){BACKING_EMPTY, .label = rootfs->mount_label};
    oci_id_to_host(linux->uid_mappings, 0, &backing->uid);
    oci_id_to_host(linux->gid_mappings, 0, &backing->gid);
    FOR_EACH(range, linux->uid_mappings)
        backing->several_users |=
            geteuid() != 0 && (range->size > 1 || range->host_id != geteuid());
}

int rootfs_plan(const struct oci_config *config, struct rootfs *rootfs)
{
    const char *label = config->linux.mount_label;

    *rootfs = (struct rootfs){
        .config = config,
        .options = arena_array(config->mounts.count, sizeof(*rootfs->options)),
        .mount_label = !text_empty(label) && lsm_has_selinux() ? label : NULL,
        .proc = -1,
        .root = -1,
        .top = -1,
        .layer = -1,
    };
    plan_backing(rootfs);
    for (size_t i = 0; i < config->mounts.count; i++) {
        if (mount_options_parse(&config->mounts.items[i], &rootfs->options[i]) < 0)
            return error_wrap("config.json: mounts[%zu]", i);
        if (rootfs->options[i].idmap && !config->mounts.items[i].uid_mappings.count &&
            !oci_namespace_find(config, CLONE_NEWUSER))
            return error_new("config.json: mounts[%zu]: idmap needs uidMappings and gidMappings, "
                             "or a user namespace",
                             i);
    }
    return 0;
}

int rootfs_open_for(pid_t child, const char *path)
{
    OWNED_FD int root = open(arena_printf("/proc/%d/root", child), O_PATH | O_CLOEXEC);

    /* Through the child's root, so that the mount is one of its own namespace. */
    return root < 0 ? error_errno("open %s", path) : safepath_open(root, path, O_PATH);
}

int rootfs_open_host(const struct rootfs *rootfs, const char *path)
{
    int fd = open(path, O_PATH | O_CLOEXEC);

    if (fd < 0 && errno == EACCES)
        return rootfs->parent.open_path(rootfs->parent.context, path);
    return fd < 0 ? error_errno("open %s", path) : fd;
}

const char *rootfs_mount_data(const struct rootfs *rootfs, string_list data)
{
    return lsm_label_mount(text_join(data, ","), rootfs->mount_label);
}

/* The host sees nothing that we mount, unless the config shares the root for its volumes' sake. */
static int cut_propagation(const struct rootfs *rootfs)
{
    uint32_t wanted = rootfs->config->linux.rootfs_propagation;

    if (!rootfs->own_namespace)
        return 0;
    if (!(wanted & MS_SHARED)) {
        if (mount(NULL, "/", NULL, MS_REC | (wanted & MS_PRIVATE ?: MS_SLAVE), NULL) < 0)
            return error_errno("cut mount propagation");
        return 0;
    }
    /* Even then, the mount that holds the root may not be shared. EINVAL: not a mount point. */
    for (char *path = arena_strdup(rootfs->config->root.path);; path = dirname(path)) {
        if (mount(NULL, path, NULL, MS_SLAVE, NULL) == 0)
            return 0;
        if ((errno != EINVAL && errno != EACCES) || text_equal(path, "/"))
            return error_errno("cut mount propagation at %s", path);
    }
}

static int cover_root(struct rootfs *rootfs, const struct volume *volume, int image)
{
    const char *path = rootfs->config->root.path;

    if (rootfs_mount_backing(rootfs, image) < 0 || rootfs_cover(rootfs, volume, image, image) < 0)
        return -1;
    rootfs->root = rootfs_open_host(rootfs, path);
    if (rootfs->root < 0)
        return -1;
    if (same_file(rootfs->root, image))
        return error_new("%s was moved while the sandbox was being made", path);
    if (rootfs->needs_tmp && mkdirat(rootfs->root, "tmp", S_ISVTX | ACCESSPERMS) < 0 &&
        errno != EEXIST)
        return error_errno("make /tmp");
    return volume->kind == VOLUME_FRAME ? rootfs_show_inner_mounts(rootfs, volume, image) : 0;
}

static int bind_root(struct rootfs *rootfs)
{
    const struct volume *layer = volume_find(rootfs->volumes, VOLUME_ROOT);
    const struct volume *frame = volume_find(rootfs->volumes, VOLUME_FRAME);
    OWNED_FD int folder = rootfs_open_host(rootfs, rootfs->config->root.path);

    if (folder >= 0 && (layer || frame))
        return cover_root(rootfs, layer ?: frame, folder) < 0
                   ? error_wrap(layer ? "root=ephemeral" : "root.path")
                   : 0;
    /* Cloned first, so that it doesn't carry the backing along. */
    rootfs->root = folder < 0 ? -1 : mount_clone(folder, true);
    if (rootfs->root >= 0 && rootfs->volumes.count && rootfs_mount_backing(rootfs, folder) < 0)
        return -1;
    if (rootfs->root < 0 || mount_attach(rootfs->root, folder) < 0 ||
        mount_propagate(rootfs->root, MS_SLAVE | MS_REC) < 0)
        return error_wrap("root.path");
    /* What the host mounts in the root later stays out, unless the config asks for it. */
    if (!(rootfs->config->linux.rootfs_propagation & (MS_SLAVE | MS_PRIVATE)) &&
        mount_propagate(rootfs->root, MS_PRIVATE) < 0)
        return error_wrap("root.path");
    return 0;
}

static int enter_proc(const struct rootfs *rootfs)
{
    return fchdir(rootfs->proc) < 0 ? error_errno("enter /proc") : 0;
}

/* As under runc, a missing working directory is made while the root can still be written. */
static int make_working_directory(const struct rootfs *rootfs)
{
    const struct oci_process *process = rootfs->config->process;
    OWNED_FD int folder = safepath_make(rootfs->root, process ? process->cwd : "/", S_IFDIR);

    return folder < 0 ? error_wrap("process.cwd") : 0;
}

/* A guest mounts its own file systems there, and may find the root read-only. */
static int make_kernel_folders(const struct rootfs *rootfs)
{
    OWNED_FD int proc = safepath_make(rootfs->root, "/proc", S_IFDIR);
    OWNED_FD int sys = proc < 0 ? -1 : safepath_make(rootfs->root, "/sys", S_IFDIR);

    return sys < 0 ? -1 : 0;
}

int rootfs_assemble(struct rootfs *rootfs)
{
    umask(0);
    if (enter_proc(rootfs) < 0 || cut_propagation(rootfs) < 0 || bind_root(rootfs) < 0)
        return -1;
    /* Scratch space goes first, so that it hides none of the config's mounts. */
    if (volume_find(rootfs->volumes, VOLUME_SCRATCH) && rootfs_add_scratch(rootfs) < 0)
        return error_wrap("scratch space");
    for (size_t i = 0; i < rootfs->config->mounts.count; i++)
        if (rootfs_add_mount(rootfs, i) < 0)
            return error_wrap("mount %s", rootfs->config->mounts.items[i].destination);
    if (rootfs_add_devices(rootfs) < 0 || make_working_directory(rootfs) < 0 ||
        (rootfs->engine && !rootfs->engine->bare && make_kernel_folders(rootfs) < 0) ||
        (rootfs->volumes.count && rootfs_finish_backing(rootfs) < 0))
        return -1;
    umask(022);
    return 0;
}

int rootfs_add_console(const struct rootfs *rootfs, int terminal)
{
    OWNED_FD int target = safepath_make(rootfs->root, "/dev/console", S_IFREG);
    OWNED_FD int console = target < 0 ? -1 : mount_bind(terminal, target, false);

    return console < 0 ? error_wrap("mount /dev/console") : 0;
}

static int pivot(int root)
{
    OWNED_FD int old_root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (old_root < 0 || fchdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0)
        return error_errno("pivot_root (on a ramdisk, use --no-pivot)");
    /* As a slave, so that the unmounting doesn't reach the host. */
    if (fchdir(old_root) < 0 || mount(NULL, ".", NULL, MS_SLAVE | MS_REC, NULL) < 0 ||
        umount2(".", MNT_DETACH) < 0)
        return error_errno("detach the host's root");
    return 0;
}

/* The host's mounts stay in the namespace, beneath the root. A whole /proc or /sys among them would
 * let the container mount its own, without the masks. */
static int move_over_root(int root)
{
    static const char *const kernel_trees[] = {"/sys", "/proc"};

    if (fchdir(root) < 0)
        return error_errno("enter the root");
    FOR_EACH_IN_ARRAY(path, kernel_trees) {
        if (mount(NULL, *path, NULL, MS_SLAVE | MS_REC, NULL) < 0)
            continue;
        if (umount2(*path, MNT_DETACH) < 0 && mount("tmpfs", *path, "tmpfs", MS_RDONLY, NULL) < 0)
            return error_errno("hide the host's %s", *path);
    }
    if (mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0)
        return error_errno("move the root");
    return 0;
}

static int switch_root(struct rootfs *rootfs)
{
    if (rootfs->engine) {
        OWNED_FD int top = rootfs_make_engine_root(rootfs);

        return top < 0 ? error_wrap("make the engine's root") : pivot(top);
    }
    if (rootfs->own_namespace)
        return rootfs->no_pivot ? move_over_root(rootfs->root) : pivot(rootfs->root);
    return fchdir(rootfs->root) < 0 || chroot(".") < 0 ? error_errno("chroot") : 0;
}

int rootfs_enter(struct rootfs *rootfs)
{
    uint32_t propagation = rootfs->config->linux.rootfs_propagation;

    if (enter_proc(rootfs) < 0 || rootfs_restrict_paths(rootfs) < 0)
        return -1;
    FOR_EACH(mount_fd, rootfs->read_only_later)
        if (mount_make_read_only(*mount_fd) < 0)
            return error_wrap("make a tmpfs read-only");
    if (rootfs->config->root.readonly && mount_make_read_only(rootfs->root) < 0)
        return error_wrap("root.readonly");
    if (switch_root(rootfs) < 0)
        return -1;
    if (chdir("/") < 0)
        return error_errno("enter the root");
    /* Private is in force since the start, and again would undo the mounts' own options. */
    if (propagation && !(propagation & MS_PRIVATE) && mount(NULL, "/", NULL, propagation, NULL) < 0)
        return error_errno("linux.rootfsPropagation");
    /* The engine's own namespaces must get the masks that the supervisor mounts again. */
    if (rootfs->engine && rootfs->engine->makes_namespaces &&
        mount(NULL, ENGINE_ROOTFS, NULL, MS_SHARED | MS_REC, NULL) < 0)
        return error_errno("share the sandbox's mounts with its engine");
    return 0;
}

int rootfs_mount_id(const char *path, uint64_t *id)
{
    struct statx status;

    if (statx(AT_FDCWD, path, 0, STATX_MNT_ID, &status) < 0)
        return error_errno("stat %s", path);
    *id = status.stx_mnt_id;
    return 0;
}

int rootfs_unmount(const char *path, uint64_t beneath)
{
    uint64_t top;

    if (rootfs_mount_id(path, &top) < 0 || top == beneath)
        return 0;
    if (umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW) < 0 && errno != EINVAL)
        return error_errno("unmount %s", path);
    return 0;
}

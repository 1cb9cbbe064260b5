#include "template/host_root.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/mount_options.h"
#include "template/template.h"

enum { DEPTH_LIMIT = 64 };

static const char *const program_folders[] = {"/usr",   "/bin",   "/sbin",  "/lib",
                                              "/lib32", "/lib64", "/libx32"};

bool host_root_shows(const char *path)
{
    FOR_EACH_IN_ARRAY(folder, program_folders)
        if (path_within(path, *folder))
            return true;
    return false;
}

bool host_root_is_public(const struct stat *status)
{
    return status->st_mode & (S_ISDIR(status->st_mode) ? S_IXOTH : S_IROTH);
}

static void mask_private_files(const char *folder, int depth, struct oci_config *config)
{
    OWNED_DIR DIR *dir = depth < DEPTH_LIMIT ? opendir(folder) : NULL;
    struct stat status;

    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        if (entry->d_type == DT_LNK || text_equal(entry->d_name, ".") ||
            text_equal(entry->d_name, "..") ||
            fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        if (!host_root_is_public(&status))
            LIST_APPEND(config->linux.masked_paths, path_under(folder, entry->d_name));
        else if (S_ISDIR(status.st_mode))
            mask_private_files(path_under(folder, entry->d_name), depth + 1, config);
    }
}

void host_root_mask_private(const char *folder, struct oci_config *config)
{
    mask_private_files(folder, 0, config);
}

static bool is_hosts_root(void)
{
    static int known = -1;

    if (known < 0)
        known = geteuid() == 0 && !process_in_user_namespace();
    return known;
}

/* Without the mounts below it, which `ro` would not reach, unless they are locked to it. */
void host_root_bind(const char *folder, struct oci_config *config)
{
    template_add_mount(config, folder, "bind", folder,
                       is_hosts_root() ? "bind ro nosuid nodev" : "rbind ro nosuid nodev");
}

static bool is_overlay(const char *path)
{
    struct statfs system;

    return statfs(path, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* A link into /usr, as /bin mostly is, stays a link. */
static int show_programs(int frame, const char *path, bool ephemeral, struct oci_config *config,
                         struct volume_request *volumes)
{
    char target[PATH_MAX] = "";

    if (access(path, F_OK) < 0)
        return 0;
    if (readlink(path, target, sizeof(target) - 1) > 0 && text_after(target, "usr/"))
        return symlinkat(target, frame, path + 1) < 0 ? error_errno("link %s", path) : 0;
    host_root_bind(path, config);
    LIST_APPEND(volumes->overlays, path);
    if (!is_hosts_root())
        return 0;
    /* The kernel stacks two overlays at most: here the host's own, and the private layer. */
    if (ephemeral && is_overlay(path))
        host_root_mask_private(path, config);
    else
        LIST_APPEND(config->mounts.items[config->mounts.count - 1].options, MOUNT_OPTION_PUBLIC);
    return 0;
}

static bool is_mount_point(const char *path)
{
    struct statx status;

    return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, 0, &status) == 0 &&
           status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/* The bind of /usr brings no mount along, so each that holds a bind's mount point is shown too. */
static int show_mounts_above(int frame, const char *path, bool ephemeral, struct oci_config *config,
                             struct volume_request *volumes)
{
    for (const char *slash = path; host_root_shows(path) && (slash = strchr(slash + 1, '/'));) {
        const char *folder = arena_copy(path, (size_t)(slash - path));

        if (!text_listed(volumes->overlays, folder) && is_mount_point(folder) &&
            show_programs(frame, folder, ephemeral, config, volumes) < 0)
            return -1;
    }
    return 0;
}

static int make_shared(int frame, const char *path)
{
    return mkdirat(frame, path, 0700) < 0 ? -1 : fchmodat(frame, path, S_ISVTX | ACCESSPERMS, 0);
}

int host_root_fill(int frame, bool ephemeral, string_list destinations, struct oci_config *config,
                   struct volume_request *volumes)
{
    if (mkdirat(frame, "root", 0755) < 0 || mkdirat(frame, "var", 0755) < 0 ||
        make_shared(frame, "tmp") < 0 || make_shared(frame, "var/tmp") < 0)
        return error_errno("make the sandbox's root");
    if (access("/usr", F_OK) < 0)
        return error_new("this host has no /usr to show: use --image or --rootfs");
    FOR_EACH_IN_ARRAY(path, program_folders)
        if (show_programs(frame, *path, ephemeral, config, volumes) < 0)
            return -1;
    /* This one often has a disk of its own. */
    LIST_APPEND(destinations, "/usr/local/");
    FOR_EACH(path, destinations)
        if (is_hosts_root() && show_mounts_above(frame, *path, ephemeral, config, volumes) < 0)
            return -1;
    /* Root's private files are closed to a user anyway. Here is where the user's own would be. */
    if (!is_hosts_root())
        host_root_mask_private("/usr/local/etc", config);
    return 0;
}

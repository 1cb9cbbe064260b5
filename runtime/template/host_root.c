#include "template/host_root.h"

#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/mount_options.h"
#include "template/host_files.h"
#include "template/template.h"

enum { COPY_LIMIT = 16 << 20, DEPTH_LIMIT = 64 };

static const char *const program_folders[] = {"/usr",   "/bin",   "/sbin",  "/lib",
                                              "/lib32", "/lib64", "/libx32"};

struct frame {
    int root;
    struct oci_config *config;
    bool is_hosts_root; /* only then can the kernel be made to withhold private files */
};

bool host_root_shows(const char *path)
{
    FOR_EACH_IN_ARRAY(folder, program_folders)
        if (path_within(path, *folder))
            return true;
    return false;
}

static bool is_public(const struct stat *status)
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
        if (!is_public(&status))
            LIST_APPEND(config->linux.masked_paths, path_under(folder, entry->d_name));
        else if (S_ISDIR(status.st_mode))
            mask_private_files(path_under(folder, entry->d_name), depth + 1, config);
    }
}

/* Without the mounts below it, which `ro` would not reach, unless they are locked to it. */
static void bind_folder(const struct frame *frame, const char *path, bool public_view)
{
    template_add_mount(frame->config, path, "bind", path,
                       public_view            ? "bind ro nosuid nodev " MOUNT_OPTION_PUBLIC
                       : frame->is_hosts_root ? "bind ro nosuid nodev"
                                              : "rbind ro nosuid nodev");
}

static bool is_overlay(const char *path)
{
    struct statfs system;

    return statfs(path, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* A link into /usr, as /bin mostly is, stays a link. */
static int show_programs(const struct frame *frame, const char *path, bool ephemeral,
                         struct volume_request *volumes)
{
    char target[PATH_MAX] = "";

    if (access(path, F_OK) < 0)
        return 0;
    if (readlink(path, target, sizeof(target) - 1) > 0 && text_after(target, "usr/"))
        return symlinkat(target, frame->root, path + 1) < 0 ? error_errno("link %s", path) : 0;

    /* The kernel stacks two overlays at most: the host's own, and then the private layer. */
    bool too_deep = ephemeral && is_overlay(path);
    bind_folder(frame, path, frame->is_hosts_root && !too_deep);
    if (frame->is_hosts_root && too_deep)
        mask_private_files(path, 0, frame->config);
    LIST_APPEND(volumes->overlays, path);
    return 0;
}

static int copy_file(const struct frame *frame, const char *path, const struct stat *status)
{
    OWNED_FD int source = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (source < 0)
        return 0;

    OWNED_FD int copy = openat(frame->root, path + 1, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                               status->st_mode & ACCESSPERMS);
    for (off_t done = 0; done < status->st_size || copy < 0;) {
        ssize_t sent = copy < 0 ? -1 : sendfile(copy, source, &done, COPY_LIMIT);

        if (sent <= 0)
            return sent < 0 ? error_errno("copy %s", path) : 0;
    }
    return 0;
}

static int copy_link(const struct frame *frame, const char *path)
{
    char target[PATH_MAX] = "";

    if (readlink(path, target, sizeof(target) - 1) < 0)
        return 0;
    return symlinkat(target, frame->root, path + 1) < 0 ? error_errno("link %s", path) : 0;
}

static int copy(const struct frame *frame, const char *path, const struct stat *status, int depth)
{
    string_list names = {0};

    if (!is_public(status) || status->st_size > COPY_LIMIT || depth > DEPTH_LIMIT)
        return 0;
    if (S_ISLNK(status->st_mode))
        return copy_link(frame, path);
    if (!S_ISDIR(status->st_mode))
        return S_ISREG(status->st_mode) ? copy_file(frame, path, status) : 0;
    if (mkdirat(frame->root, path + 1, 0755) < 0)
        return error_errno("copy %s", path);
    dir_list(AT_FDCWD, path, &names);
    FOR_EACH(name, names) {
        const char *below = path_under(path, *name);
        struct stat own;

        if (lstat(below, &own) == 0 && copy(frame, below, &own, depth + 1) < 0)
            return -1;
    }
    return 0;
}

/* Makes the folders above `path`. Returns 0 if the host keeps one of them private. */
static int make_parents(const struct frame *frame, const char *path)
{
    char *parent = arena_strdup(path);
    struct stat status;

    for (char *slash = strchr(parent + 1, '/'); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (stat(parent, &status) < 0 || !is_public(&status))
            return 0;
        if (mkdirat(frame->root, parent + 1, 0755) < 0 && errno != EEXIST)
            return error_errno("make %s", parent);
    }
    return 1;
}

static int show_settings(const struct frame *frame, const struct host_file *file)
{
    char real[PATH_MAX];
    struct stat status;
    int visible = lstat(file->path, &status) < 0 ? 0 : make_parents(frame, file->path);

    if (visible <= 0)
        return visible;
    if (S_ISLNK(status.st_mode)) {
        if (!realpath(file->path, real) || stat(real, &status) < 0)
            return 0;
        /* It stays a link, from which programs read the name of the time zone, for one. */
        if (host_root_shows(real))
            return symlinkat(real, frame->root, file->path + 1) < 0
                       ? error_errno("link %s", file->path)
                       : 0;
    }
    if (!file->large || !S_ISDIR(status.st_mode))
        return copy(frame, file->path, &status, 0);
    if (!is_public(&status))
        return 0;
    bind_folder(frame, file->path, false);
    /* In /var are only package managers' databases: many files, and no secret. */
    if (geteuid() == 0 && path_within(file->path, "/etc"))
        mask_private_files(file->path, 0, frame->config);
    return 0;
}

static int make_shared(int root, const char *path)
{
    return mkdirat(root, path, 0700) < 0 ? -1 : fchmodat(root, path, S_ISVTX | ACCESSPERMS, 0);
}

static int fill(const struct frame *frame, bool ephemeral, struct volume_request *volumes)
{
    int root = frame->root;

    if (mkdirat(root, "etc", 0755) < 0 || mkdirat(root, "root", 0755) < 0 ||
        mkdirat(root, "var", 0755) < 0 || make_shared(root, "tmp") < 0 ||
        make_shared(root, "var/tmp") < 0 || symlinkat("../proc/self/mounts", root, "etc/mtab") < 0)
        return error_errno("make the sandbox's root");
    if (access("/usr", F_OK) < 0)
        return error_new("this host has no /usr to show: use --image or --rootfs");
    FOR_EACH_IN_ARRAY(path, program_folders)
        if (show_programs(frame, *path, ephemeral, volumes) < 0)
            return -1;
    /* Root's private files are closed to a user anyway. Here is where the user's own would be. */
    if (!frame->is_hosts_root)
        mask_private_files("/usr/local/etc", 0, frame->config);

    host_file_list files = host_files();
    FOR_EACH(file, files)
        if (show_settings(frame, file) < 0)
            return -1;
    return 0;
}

int host_root_frame(int folder, const struct policy *policy, struct oci_config *config,
                    struct volume_request *volumes)
{
    OWNED_FD int root = dir_make(folder, config->root.path, 0755);
    const struct frame frame = {root, config, geteuid() == 0 && !process_in_user_namespace()};

    return root < 0 || fill(&frame, policy->root == ROOT_EPHEMERAL, volumes) < 0 ? -1
                                                                                 : fd_take(&root);
}

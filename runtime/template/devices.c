#include "template/devices.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/process.h"
#include "base/safepath.h"
#include "base/text.h"
#include "template/cdi_files.h"
#include "template/host_root.h"

/* Only the host's root makes nodes and sets device rules. Others get the host's own node. */
static bool makes_nodes(void)
{
    return geteuid() == 0 && !process_in_user_namespace();
}

static bool is_device(const struct stat *status)
{
    return S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode);
}

/* As in Docker, a folder such as /dev/dri stands for the nodes in it. */
static int add_folder(struct cdi_node folder, struct cdi_edits *edits)
{
    string_list names = {0};
    struct stat status;

    if (dir_list(AT_FDCWD, folder.host_path, &names) < 0)
        return -1;
    FOR_EACH(name, names) {
        const struct cdi_node node = {path_under(folder.path, *name),
                                      path_under(folder.host_path, *name),
                                      .permissions = folder.permissions};

        if (lstat(node.host_path, &status) < 0)
            continue;
        if (is_device(&status))
            LIST_APPEND(edits->nodes, node);
        if (S_ISDIR(status.st_mode) && add_folder(node, edits) < 0)
            return -1;
    }
    return 0;
}

/* Cuts what follows the last colon off the path, unless the whole exists, as those of
 * /dev/dri/by-path do. */
static const char *cut_field(char *path, bool is_destination)
{
    char *colon = access(path, F_OK) == 0 ? NULL : strrchr(path, ':');

    if (!colon || !(is_destination ? colon[1] == '/' : cdi_are_permissions(colon + 1)))
        return NULL;
    *colon = '\0';
    return colon + 1;
}

static int add_path(const char *argument, struct cdi_edits *edits)
{
    char *path = arena_strdup(argument);
    struct cdi_node node = {.host_path = path, .permissions = cut_field(path, false)};
    size_t before = edits->nodes.count;
    struct stat status;

    node.path = cut_field(path, true) ?: path;
    if (stat(path, &status) < 0)
        return error_errno("%s", path);
    if (!S_ISDIR(status.st_mode)) {
        LIST_APPEND(edits->nodes, node);
        return 0;
    }
    if (!path_within(path_clean(path), "/dev") || text_equal(path_clean(path), "/dev"))
        return error_new("name a device, or a folder of them below /dev");
    if (add_folder(node, edits) < 0)
        return -1;
    return edits->nodes.count > before ? 0 : error_new("that folder holds no device");
}

static int check_access(const struct cdi_node *node)
{
    bool reads = strchr(node->permissions, 'r'), writes = strchr(node->permissions, 'w');
    bool can_read = access(node->host_path, R_OK) == 0;
    bool can_write = access(node->host_path, W_OK) == 0;

    if ((can_read && !reads) || (can_write && !writes))
        return error_new("only root can narrow a device's permissions: give it rw, or use sudo");
    if ((reads || writes) && !can_read && !can_write)
        return error_new("you may not open it: join its group, or use sudo");
    return 0;
}

/* A spec file may give the numbers, and then the host needs no such node. */
static int complete(struct cdi_node *node)
{
    bool numbered = node->type == S_IFIFO || (node->type && node->major);
    struct stat status;

    node->host_path = text_empty(node->host_path) ? node->path : node->host_path;
    node->permissions = text_empty(node->permissions) ? "rwm" : node->permissions;
    if (*node->path != '/' || *node->host_path != '/' ||
        !text_after(path_clean(node->path), "/dev/"))
        return error_new("its place in the sandbox must be under /dev, as in PATH:/dev/NAME");
    node->path = path_clean(node->path);
    if (stat(node->host_path, &status) < 0 || node->type == S_IFIFO) {
        if (!numbered || (node->type != S_IFIFO && !makes_nodes()))
            return error_errno("find it on the host");
        node->host_path = NULL;
        return 0;
    }
    if (!is_device(&status))
        return error_new("it is not a device: show a file with --ro or --rw");
    if ((node->type && node->type != (status.st_mode & S_IFMT)) ||
        (numbered && status.st_rdev != makedev(node->major, node->minor)))
        return error_new("its spec file has another type or number than the host: write it anew");
    node->type = status.st_mode & S_IFMT;
    node->major = major(status.st_rdev);
    node->minor = minor(status.st_rdev);
    if (!node->file_mode.set)
        node->file_mode = (optional_uint){status.st_mode & ACCESSPERMS, true};
    return makes_nodes() ? 0 : check_access(node);
}

int devices_read(string_list arguments, struct cdi_edits *edits)
{
    string_list names = {0};

    FOR_EACH(argument, arguments) {
        if (**argument != '/' && !(strchr(*argument, '/') && strchr(*argument, '=')))
            return error_new("--device %s: give an absolute path, or a CDI name such as "
                             "nvidia.com/gpu=0",
                             *argument);
        if (**argument != '/' && !text_listed(names, *argument))
            LIST_APPEND(names, *argument);
    }
    if (names.count && cdi_files_resolve(names, edits) < 0)
        return -1;
    FOR_EACH(argument, arguments)
        if (**argument == '/' && add_path(*argument, edits) < 0)
            return error_wrap("--device");
    FOR_EACH(node, edits->nodes)
        if (complete(node) < 0)
            return error_wrap("--device: %s", node->host_path);
    return 0;
}

bool devices_change_programs(const struct cdi_edits *edits)
{
    FOR_EACH(hook, edits->hooks)
        if (hook->stage == offsetof(struct oci_hooks, create_container))
            return true;
    FOR_EACH(mount, edits->mounts)
        if (host_root_shows(path_clean(mount->destination)) && access(mount->destination, F_OK) < 0)
            return true;
    return false;
}

static void add_node(const struct cdi_node *node, uint32_t uid, uint32_t gid,
                     struct oci_config *config)
{
    const struct oci_device_rule rule = {true,
                                         node->type == S_IFBLK ? "b" : "c",
                                         {node->major, true},
                                         {node->minor, true},
                                         node->permissions};

    if (makes_nodes()) {
        uid = node->uid.set ? (uint32_t)node->uid.value : uid;
        gid = node->gid.set ? (uint32_t)node->gid.value : gid;
    }
    LIST_APPEND(config->linux.devices,
                (struct oci_device){node->path, node->type, node->major, node->minor, uid, gid,
                                    node->file_mode, node->host_path});
    if (geteuid() == 0 && node->type != S_IFIFO && cdi_are_permissions(node->permissions))
        LIST_APPEND(config->linux.resources.devices, rule);
}

static bool is_replaced(const struct cdi_edits *edits, const struct cdi_node *node)
{
    for (const struct cdi_node *later = node + 1; later < edits->nodes.items + edits->nodes.count;
         later++)
        if (text_equal(later->path, node->path))
            return true;
    return false;
}

static int by_destination(const void *left, const void *right)
{
    return strcmp(((const struct oci_mount *)left)->destination,
                  ((const struct oci_mount *)right)->destination);
}

/* The last one for a place wins, and a folder comes before all that lies in it. */
static void add_mounts(const struct cdi_edits *edits, struct oci_config *config)
{
    size_t first = config->mounts.count;
    string_list taken = {0};

    for (size_t i = edits->mounts.count; i-- > 0;) {
        struct oci_mount mount = edits->mounts.items[i];

        mount.destination = path_clean(mount.destination);
        if (text_listed(taken, mount.destination))
            continue;
        LIST_APPEND(taken, mount.destination);
        LIST_APPEND(config->mounts, mount);
    }
    qsort(config->mounts.items + first, taken.count, sizeof(struct oci_mount), by_destination);
}

void devices_apply(const struct cdi_edits *edits, uint32_t uid, uint32_t gid,
                   struct oci_config *config)
{
    FOR_EACH(node, edits->nodes)
        if (!is_replaced(edits, node))
            add_node(node, uid, gid, config);
    add_mounts(edits, config);
    FOR_EACH(hook, edits->hooks)
        LIST_APPEND(*(oci_hook_list *)((char *)&config->hooks + hook->stage), hook->hook);
    /* A user's sandbox keeps the user's own groups, and can be given no other. */
    FOR_EACH(group, edits->additional_gids)
        if (*group && makes_nodes())
            LIST_APPEND(config->process->user.additional_gids, *group);
}

#include "cgroup/tree.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/mountinfo.h"
#include "base/safepath.h"
#include "base/text.h"

enum { MEMBERSHIP_LIMIT = 1 << 20 };

bool tree_is_v2(const struct cgroup_tree *tree)
{
    return text_empty(tree->controllers);
}

bool tree_has(const struct cgroup_tree *tree, const char *controller)
{
    for (const char *name = tree->controllers; !text_empty(name); name += *name == ',') {
        const char *end = text_after(name, controller);

        name = strchrnul(name, ',');
        if (end == name)
            return true;
    }
    return false;
}

const char *cgroup_folder(const struct cgroup *cgroup, const char *controller)
{
    FOR_EACH(tree, cgroup->trees)
        if (!tree->borrowed && (cgroup->layout == CGROUP_V2 || tree_has(tree, controller)))
            return tree->path;
    return NULL;
}

static bool is_mounted(const char *path, long magic)
{
    struct statfs status;

    return statfs(path, &status) == 0 && status.f_type == magic;
}

/* The lines of /proc/PID/cgroup, as controllers and path. */
static int read_membership(const char *file, string_map *places)
{
    const char *text = file_read(AT_FDCWD, file, MEMBERSHIP_LIMIT, NULL);

    if (!text)
        return -1;
    string_list lines = text_split(text, "\n");
    FOR_EACH(line, lines) {
        char *rest = arena_strdup(*line);

        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (rest)
            LIST_APPEND(*places, (struct pair){controllers, rest});
    }
    return 0;
}

static const char *below(const char *mount, const char *path)
{
    return path_clean(arena_printf("%s%s", mount, path_clean(path)));
}

const char *tree_v2_folder_of(pid_t pid)
{
    string_map places = {0};

    if (read_membership(arena_printf("/proc/%d/cgroup", pid), &places) < 0)
        return NULL;
    const char *path = string_map_get(places, "");
    return path ? below(CGROUP_MOUNT, path) : NULL;
}

/* Where hosts mount it, which spares us the mount table: that grows with every container. */
static bool find_at_usual_place(struct cgroup_tree *tree, const char *own)
{
    const char *name = text_after(tree->controllers, "name=") ?: tree->controllers;

    tree->mount = arena_printf(CGROUP_MOUNT "/%s", tree_is_v2(tree) ? "unified" : name);
    tree->path = below(tree->mount, own);
    return is_mounted(tree->path, tree_is_v2(tree) ? CGROUP2_SUPER_MAGIC : CGROUP_SUPER_MAGIC);
}

static bool shows_hierarchy(const struct mountinfo *mount, const struct cgroup_tree *tree)
{
    if (tree_is_v2(tree))
        return text_equal(mount->point, tree->mount) && text_equal(mount->type, "cgroup2");
    return text_equal(mount->type, "cgroup") && is_mounted(mount->point, CGROUP_SUPER_MAGIC) &&
           text_listed(mount->super_options, text_split(tree->controllers, ",").items[0]);
}

/* For a hierarchy that is mounted elsewhere, or in part, as inside another container. */
static bool find_in_mount_table(struct cgroup_tree *tree, const char *own, mountinfo_list *mounts)
{
    if (tree_is_v2(tree) && !is_mounted(tree->mount, CGROUP2_SUPER_MAGIC))
        return false;
    if (!mounts->count && mountinfo_read(AT_FDCWD, "/proc/self/mountinfo", mounts) < 0)
        return false;
    FOR_EACH(mount, *mounts) {
        if (!shows_hierarchy(mount, tree) || !path_within(own, mount->root))
            continue;
        tree->mount = mount->point;
        tree->path = below(mount->point, own + strlen(mount->root));
        return true;
    }
    return false;
}

int trees_discover(struct cgroup *own)
{
    string_map places = {0};
    mountinfo_list mounts = {0};

    *own = (struct cgroup){0};
    if (read_membership("/proc/self/cgroup", &places) < 0)
        return -1;
    if (is_mounted(CGROUP_MOUNT, CGROUP2_SUPER_MAGIC)) {
        const char *path = below(CGROUP_MOUNT, string_map_get(places, "") ?: "/");

        own->layout = CGROUP_V2;
        LIST_APPEND(own->trees, (struct cgroup_tree){"", CGROUP_MOUNT, path, false});
        return 0;
    }
    FOR_EACH(place, places) {
        struct cgroup_tree tree = {.controllers = place->key};

        if (find_at_usual_place(&tree, place->value) ||
            find_in_mount_table(&tree, place->value, &mounts))
            LIST_APPEND(own->trees, tree);
    }
    if (own->trees.count > CGROUP_TREE_MAX)
        return error_new("more than %d cgroup hierarchies are mounted", CGROUP_TREE_MAX);
    own->layout = own->trees.count ? CGROUP_V1 : CGROUP_NONE;
    return 0;
}

/* Gone, or at a path where none could ever be made. */
static bool is_absent(int number)
{
    return number == ENOENT || number == ENODEV || number == ENOTDIR || number == ENAMETOOLONG;
}

static int walk(int parent, const char *name, tree_visitor *visit, void *context);

static int walk_children(int parent, const char *name, tree_visitor *visit, void *context)
{
    OWNED_FD int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    OWNED_DIR DIR *listing = fd < 0 ? NULL : fdopendir(fd);

    if (!listing)
        return errno == ENOENT ? 0 : error_errno("open cgroup %s", name);
    fd_take(&fd);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *child = entry->d_name;

        if (entry->d_type == DT_DIR && !text_equal(child, ".") && !text_equal(child, "..") &&
            walk(dirfd(listing), child, visit, context) < 0)
            return -1;
    }
    return 0;
}

static int walk(int parent, const char *name, tree_visitor *visit, void *context)
{
    struct stat status;

    if (fstatat(parent, name, &status, 0) < 0)
        return is_absent(errno) ? 0 : error_errno("cgroup %s", name);
    /* A folder has two links, and one more for each folder in it. */
    if (status.st_nlink > 2 && walk_children(parent, name, visit, context) < 0)
        return -1;
    if (visit(parent, name, context) < 0 && !is_absent(error_number()))
        return -1;
    return 0;
}

int tree_walk(const char *folder, tree_visitor *visit, void *context)
{
    return walk(AT_FDCWD, folder, visit, context);
}

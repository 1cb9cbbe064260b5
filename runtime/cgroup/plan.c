/* Where a container's cgroup and its children go. Nothing here changes the machine. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"
#include "cgroup/systemd.h"
#include "cgroup/tree.h"

// clang-format off
#define THIS struct cgroup_tree
static const struct schema tree_schema = STRUCT(
    REQUIRED("controllers", controllers, &schema_string),
    REQUIRED("mount", mount, &schema_string),
    REQUIRED("path", path, &schema_string),
    FIELD("borrowed", borrowed, &schema_bool));
#undef THIS

static const struct word layouts[] = {
    {"none", CGROUP_NONE}, {"v1", CGROUP_V1}, {"v2", CGROUP_V2}, {0}};

#define THIS struct cgroup
const struct schema cgroup_schema = STRUCT(
    REQUIRED("layout", layout, A_WORD(layouts)),
    FIELD("trees", trees, LIST_OF(&tree_schema)),
    FIELD("unit", unit, &schema_string),
    FIELD("userBus", user_bus, &schema_string),
    FIELD("subgroup", subgroup, &schema_string));
#undef THIS
// clang-format on

static const char *join(const char *folder, const char *path)
{
    return path_clean(arena_printf("%s%s", folder, path_clean(path)));
}

/* A relative path starts at our own cgroup. On v2 that holds processes, and so can have no child
 * with controllers: there it starts one folder higher. */
static const char *place(const struct cgroup_tree *own, uint32_t layout, const char *path)
{
    if (*path == '/')
        return join(own->mount, path);
    if (layout == CGROUP_V2 && !text_equal(own->path, own->mount))
        return join(path_clean(arena_printf("%s/..", own->path)), path);
    return join(own->path, path);
}

static bool may_make(const struct cgroup_tree *tree, uint32_t layout)
{
    char *nearest = arena_strdup(tree->path);

    while (access(nearest, F_OK) < 0 && strlen(nearest) > strlen(tree->mount))
        *strrchr(nearest, '/') = '\0';
    return faccessat(AT_FDCWD, nearest, W_OK, AT_EACCESS) == 0 &&
           (layout != CGROUP_V2 || tree_may_enter(tree->path));
}

static void keep_delegated_trees(struct cgroup *cgroup)
{
    struct cgroup kept = {0};

    /* A hybrid host's v2 tree has nothing that is worth the check of a move. */
    FOR_EACH(tree, cgroup->trees)
        if (tree_is_v2(tree) == (cgroup->layout == CGROUP_V2) && may_make(tree, cgroup->layout))
            LIST_APPEND(kept.trees, *tree);
    kept.layout = kept.trees.count ? cgroup->layout : CGROUP_NONE;
    *cgroup = kept;
}

static int plan_folders(const struct cgroup_request *request, const char *default_name,
                        struct cgroup *cgroup)
{
    bool chosen = !text_empty(request->path);

    FOR_EACH(tree, cgroup->trees)
        tree->path = place(tree, cgroup->layout, chosen ? request->path : default_name);
    if (request->rootless)
        keep_delegated_trees(cgroup);
    if (chosen && cgroup->layout == CGROUP_NONE)
        return error_new("linux.cgroupsPath: \"%s\" is not delegated to this user: leave it out, "
                         "or use --systemd-cgroup",
                         request->path);
    return 0;
}

static int check_unused(const struct cgroup *cgroup)
{
    FOR_EACH(tree, cgroup->trees) {
        struct cgroup one = {.layout = tree_is_v2(tree) ? CGROUP_V2 : CGROUP_V1};
        pid_list pids;

        if (access(tree->path, F_OK) < 0)
            continue;
        LIST_APPEND(one.trees, *tree);
        if (cgroup_processes(&one, &pids) < 0)
            return -1;
        if (pids.count || cgroup_is_frozen(&one))
            return error_new("the container's cgroup %s is %s: choose another linux.cgroupsPath",
                             tree->path, pids.count ? "not empty" : "frozen");
    }
    return 0;
}

int cgroup_plan(const struct cgroup_request *request, struct cgroup *cgroup)
{
    /* An id is unique only within its state root, and may be the name of a control file. */
    const char *name = arena_printf("%.200s-%08x", request->id, arc4random());
    struct cgroup planned;

    if (trees_discover(&planned) < 0)
        return -1;
    if (planned.layout == CGROUP_NONE && !request->rootless)
        return error_new("no cgroup hierarchy is mounted: mount one at " CGROUP_MOUNT);
    if ((request->systemd ? systemd_plan : plan_folders)(request, name, &planned) < 0 ||
        check_unused(&planned) < 0)
        return -1;
    *cgroup = planned;
    return 0;
}

/* Enough to kill a command and to say what it used. Each further folder would slow every exec. */
static bool tracks_children(const struct cgroup_tree *tree)
{
    return tree_has(tree, "freezer") || tree_has(tree, "memory") || tree_has(tree, "cpuacct") ||
           tree_has(tree, "pids");
}

static struct cgroup borrow(const struct cgroup *parent)
{
    struct cgroup child = {.layout = parent->layout,
                           .unit = parent->unit,
                           .user_bus = parent->user_bus,
                           .subgroup = "/"};

    FOR_EACH(tree, parent->trees)
        LIST_APPEND(child.trees,
                    (struct cgroup_tree){tree->controllers, tree->mount, tree->path, true});
    return child;
}

struct cgroup cgroup_child(const struct cgroup *parent, const char *name)
{
    struct cgroup child = borrow(parent);

    child.subgroup = path_clean(name);
    FOR_EACH(tree, child.trees) {
        tree->borrowed = child.layout == CGROUP_V1 && !tracks_children(tree);
        if (!tree->borrowed)
            tree->path = join(tree->path, name);
    }
    return child;
}

static int descend(struct cgroup_tree *tree, const char *container_folder, const char *path)
{
    tree->path = path_clean(arena_printf("%s/%s", container_folder, path));
    if (!path_within(tree->path, container_folder))
        return error_new("\"%s\" is not a sub cgroup path", path);
    if (access(tree->path, F_OK) < 0)
        return error_errno("cgroup %s", tree->path);
    return 0;
}

/* With no controller, in every tree. */
static int descend_where(const struct cgroup *parent, struct cgroup *child, const char *controller,
                         const char *path)
{
    bool found = false;

    for (size_t i = 0; i < child->trees.count; i++) {
        if (controller && !tree_has(&child->trees.items[i], controller))
            continue;
        if (descend(&child->trees.items[i], parent->trees.items[i].path, path) < 0)
            return -1;
        found = true;
    }
    if (!found)
        return error_new("the container has no %s cgroup", controller ?: "own");
    child->subgroup = path_clean(path);
    return 0;
}

int cgroup_existing_child(const struct cgroup *parent, string_list paths, struct cgroup *child)
{
    struct cgroup found = borrow(parent);

    FOR_EACH(argument, paths) {
        char *path = arena_strdup(*argument);
        string_list controllers = text_split(strchr(path, ':') ? strsep(&path, ":") : "", ",");

        if (!controllers.count && paths.count > 1)
            return error_new("--cgroup %s: with more than one, write CONTROLLER:PATH", *argument);
        if (!controllers.count)
            LIST_APPEND(controllers, NULL);
        FOR_EACH(controller, controllers)
            if (descend_where(parent, &found, *controller, path) < 0)
                return error_wrap("--cgroup %s", *argument);
    }
    *child = found;
    return 0;
}

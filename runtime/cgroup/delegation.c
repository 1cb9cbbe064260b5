/* On v2, a folder has the controllers that every folder above it hands down. */
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"
#include "cgroup/tree.h"

static bool may(int access, const char *folder, const char *file)
{
    return faccessat(AT_FDCWD, arena_printf("%s/%s", folder, file), access, AT_EACCESS) == 0;
}

/* From the top of the hierarchy down to the tree's parent. */
static string_list folders_above(const struct cgroup_tree *tree)
{
    string_list folders = {0};

    for (const char *slash = tree->path + strlen(tree->mount); *slash;
         slash = strchrnul(slash + 1, '/'))
        LIST_APPEND(folders, arena_copy(tree->path, (size_t)(slash - tree->path)));
    return folders;
}

/* Only the true root, which has no type, may both hold processes and hand controllers down. Given
 * cpu or pids, any other would turn threaded, and no container could be put below it. */
static bool may_hand_down(const char *folder)
{
    return may(W_OK, folder, "cgroup.subtree_control") &&
           (!may(F_OK, folder, "cgroup.type") || text_empty(control_read(folder, "cgroup.procs")));
}

static void hand_down(const char *folder)
{
    const char *held = control_read(folder, "cgroup.controllers");

    if (!held || text_equal(held, control_read(folder, "cgroup.subtree_control")) ||
        !may_hand_down(folder))
        return;
    string_list names = text_split(held, " ");
    FOR_EACH(name, names)
        *name = arena_printf("+%s", *name);
    if (control_write(folder, "cgroup.subtree_control", text_join(names, " ")) == 0)
        return;
    /* One refusal, such as cpu's beside realtime processes, must not cost us the rest. */
    FOR_EACH(name, names)
        control_write(folder, "cgroup.subtree_control", *name);
}

void tree_enable_controllers(const struct cgroup_tree *tree)
{
    if (text_equal(control_read(tree->path, "cgroup.controllers"),
                   control_read(tree->mount, "cgroup.controllers")))
        return;
    string_list folders = folders_above(tree);
    FOR_EACH(folder, folders)
        hand_down(*folder);
}

bool cgroup_has_controller(const struct cgroup *cgroup, const char *controller)
{
    if (cgroup->layout != CGROUP_V2)
        return cgroup_folder(cgroup, controller) != NULL;

    const struct cgroup_tree *tree = cgroup->trees.items;
    if (!control_lists(tree->mount, "cgroup.controllers", controller))
        return false;
    string_list folders = folders_above(tree);
    FOR_EACH(folder, folders)
        if (!control_lists(*folder, "cgroup.subtree_control", controller) &&
            may(F_OK, *folder, ".") && !may_hand_down(*folder))
            return false;
    return true;
}

/* The kernel asks for the right to write at the nearest folder above both ends of a move. */
bool tree_may_enter(const char *folder)
{
    char *common = arena_strdup(tree_v2_folder_of(getpid()) ?: CGROUP_MOUNT);

    while (!path_within(folder, common) && strlen(common) > strlen(CGROUP_MOUNT))
        *strrchr(common, '/') = '\0';
    return may(W_OK, common, "cgroup.procs");
}

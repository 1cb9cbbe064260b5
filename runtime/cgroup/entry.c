/* Making a cgroup and getting a new process into it. Moving another process, or a whole thread
 * group, takes a machine-wide lock that waits about 10 ms for RCU. So on v2 the process is born
 * inside, and on v1 its one thread moves itself. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"
#include "cgroup/systemd.h"
#include "cgroup/tree.h"

static const struct cgroup_entry closed_entry = {.folder = -1, .opened_folder = -1, .procs = -1};

static const char *parent_of(const char *folder)
{
    return arena_copy(folder, (size_t)(strrchr(folder, '/') - folder));
}

/* A v1 cpuset starts with no processors and no memory, and admits nobody until it has both. */
static int inherit_cpuset(const char *folder, const char *file, bool is_new)
{
    if (!is_new && !text_empty(control_read(folder, file)))
        return 0;

    const char *parent = parent_of(folder), *value = control_read(parent, file);
    if (value && !*value) {
        if (inherit_cpuset(parent, file, false) < 0)
            return -1;
        value = control_read(parent, file);
    }
    return value ? control_write(folder, file, value) : -1;
}

static int make_folder(const struct cgroup_tree *tree)
{
    bool is_new = mkdir(tree->path, 0755) == 0;

    if (!is_new && errno != EEXIST) {
        OWNED_FD int folder = dir_make(AT_FDCWD, tree->path, 0755);

        if (folder < 0)
            return error_wrap("cgroup");
    }
    if (tree_has(tree, "cpuset") && (inherit_cpuset(tree->path, "cpuset.cpus", is_new) < 0 ||
                                     inherit_cpuset(tree->path, "cpuset.mems", is_new) < 0))
        return -1;
    return 0;
}

static int make_folders(const struct cgroup *cgroup)
{
    FOR_EACH(tree, cgroup->trees)
        if (!tree->borrowed && make_folder(tree) < 0)
            return -1;
    if (cgroup->layout == CGROUP_V2 && !cgroup->subgroup)
        tree_enable_controllers(cgroup->trees.items);
    return 0;
}

static int open_v2(const char *folder, struct cgroup_entry *entry)
{
    entry->folder = entry->opened_folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (entry->folder >= 0)
        entry->procs = openat(entry->folder, "cgroup.procs", O_WRONLY | O_CLOEXEC);
    return entry->procs < 0 ? error_errno("open cgroup %s", folder) : 0;
}

static int open_v1(const char *folder, struct cgroup_entry *entry)
{
    if (entry->file_count == CGROUP_TREE_MAX)
        return error_new("more than %d cgroup hierarchies", CGROUP_TREE_MAX);

    int tasks = open(arena_printf("%s/tasks", folder), O_WRONLY | O_CLOEXEC);
    if (tasks < 0)
        return error_errno("open cgroup %s", folder);
    entry->files[entry->file_count++] = tasks;
    return 0;
}

/* A v2 folder that hands controllers down can hold no process. */
static const char *habitable_folder(const char *folder, pid_t fallback)
{
    if (fallback <= 0 || text_empty(control_read(folder, "cgroup.subtree_control")))
        return folder;

    const char *other = tree_v2_folder_of(fallback);
    return other && path_within(other, folder) ? other : folder;
}

int cgroup_entry_open(const struct cgroup *cgroup, pid_t fallback, struct cgroup_entry *entry)
{
    *entry = closed_entry;
    FOR_EACH(tree, cgroup->trees) {
        const char *folder = tree->path;

        if (cgroup->layout == CGROUP_V2)
            folder = habitable_folder(folder, fallback);
        /* From a login session, only systemd can move a process into the user's own tree. */
        if (cgroup->user_bus && !tree_may_enter(folder)) {
            entry->by_parent = true;
            entry->subgroup =
                arena_printf("%s%s", cgroup->subgroup ?: "", folder + strlen(tree->path));
        } else if ((tree_is_v2(tree) ? open_v2 : open_v1)(folder, entry) < 0) {
            cgroup_entry_close(entry);
            return -1;
        }
    }
    return 0;
}

int cgroup_create(const struct cgroup *cgroup, struct cgroup_entry *entry)
{
    *entry = closed_entry;
    /* A scope cannot start without a process. */
    if (cgroup->unit && !cgroup->subgroup) {
        entry->by_parent = true;
        return 0;
    }
    return make_folders(cgroup) < 0 ? -1 : cgroup_entry_open(cgroup, 0, entry);
}

int cgroup_enter(struct cgroup_entry *entry)
{
    if (entry->procs >= 0 && entry->folder < 0 && write(entry->procs, "0", 1) < 0)
        return error_errno("enter the cgroup");
    for (size_t i = 0; i < entry->file_count; i++)
        if (write(entry->files[i], "0", 1) < 0)
            return error_errno("enter the cgroup");
    return 0;
}

int cgroup_attach(const struct cgroup *cgroup, const struct cgroup_entry *entry, pid_t pid)
{
    if (!entry->by_parent)
        return 0;
    if (entry->subgroup)
        return systemd_attach(cgroup, path_clean(entry->subgroup), pid);
    if (systemd_start(cgroup, pid) < 0 || make_folders(cgroup) < 0)
        return -1;
    /* systemd leaves some v1 trees alone, and puts no process in a slice. */
    const char *number = arena_printf("%d", pid);
    FOR_EACH(tree, cgroup->trees)
        if (!control_lists(tree->path, "cgroup.procs", number) &&
            control_write(tree->path, "cgroup.procs", number) < 0)
            return -1;
    return 0;
}

void cgroup_entry_close(struct cgroup_entry *entry)
{
    entry->folder = -1;
    fd_close(&entry->opened_folder);
    fd_close(&entry->procs);
    while (entry->file_count)
        fd_close(&entry->files[--entry->file_count]);
}

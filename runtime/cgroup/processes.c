/* Listing and ending a cgroup's processes, and removing it. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "cgroup/freezer.h"
#include "cgroup/systemd.h"
#include "cgroup/tree.h"

enum { PROCESS_LIST_LIMIT = 64 << 20, PIDFD_BATCH = 128 };
/* A process that waits on a disk cannot freeze, but it cannot fork either. */
#define FREEZE_PATIENCE SECOND
#define EXIT_PATIENCE (30 * SECOND)

/* Every tree holds the same processes. The freezer's is the one that holds them still. */
static const char *main_folder(const struct cgroup *cgroup)
{
    const char *folder = cgroup_folder(cgroup, "freezer");

    FOR_EACH(tree, cgroup->trees)
        if (!folder && !tree->borrowed)
            folder = tree->path;
    return folder;
}

static int collect_pids(int parent, const char *name, void *context)
{
    pid_list *pids = context;
    char *text = file_read(parent, arena_printf("%s/cgroup.procs", name), PROCESS_LIST_LIMIT, NULL);

    /* A threaded cgroup's processes are listed further up. */
    if (!text)
        return error_number() == EOPNOTSUPP ? 0 : -1;
    for (char *end;; text = end) {
        pid_t pid = (pid_t)strtol(text, &end, 10);

        if (end == text)
            return 0;
        /* 0 stands for a process outside our pid namespace. */
        if (pid > 0)
            LIST_APPEND(*pids, pid);
    }
}

static int compare_pids(const void *left, const void *right)
{
    return *(const pid_t *)left - *(const pid_t *)right;
}

int cgroup_processes(const struct cgroup *cgroup, pid_list *pids)
{
    const char *folder = main_folder(cgroup);
    pid_list found = {0}, distinct = {0};

    if (folder && tree_walk(folder, collect_pids, &found) < 0)
        return -1;
    if (found.count)
        qsort(found.items, found.count, sizeof(pid_t), compare_pids);
    /* On v1, the threads of one process can be in several folders. */
    FOR_EACH(pid, found)
        if (pid == found.items || *pid != pid[-1])
            LIST_APPEND(distinct, *pid);
    *pids = distinct;
    return 0;
}

static bool is_listed(pid_list pids, pid_t pid)
{
    return pids.count && bsearch(&pid, pids.items, pids.count, sizeof(pid), compare_pids);
}

int cgroup_tree_roots(const struct cgroup *cgroup, pid_list *roots)
{
    pid_list pids;

    *roots = (pid_list){0};
    if (cgroup_processes(cgroup, &pids) < 0)
        return -1;
    FOR_EACH(pid, pids) {
        pid_t parent = process_parent(*pid);

        if (parent && !is_listed(pids, parent))
            LIST_APPEND(*roots, *pid);
    }
    return 0;
}

/* A pid that is still listed after we took hold of it was not reused by an outsider. */
static int signal_batch(const struct cgroup *cgroup, const pid_t *pids, size_t count, int signal)
{
    struct arena_block *mark = arena_mark();
    int pidfds[PIDFD_BATCH], result = 0;
    pid_list members = {0};

    for (size_t i = 0; i < count; i++) {
        pidfds[i] = process_pidfd(pids[i]);
        if (pidfds[i] < 0 && errno != ESRCH && errno != EINVAL && errno != ENOENT)
            result = -1;
    }
    if (cgroup_processes(cgroup, &members) < 0)
        result = -1;
    for (size_t i = 0; i < count; i++) {
        if (pidfds[i] >= 0 && is_listed(members, pids[i]) &&
            process_signal(pidfds[i], signal) < 0 && errno != ESRCH)
            result = -1;
        fd_close(&pidfds[i]);
    }
    arena_release(mark);
    return result;
}

static int list_targets(const struct cgroup *cgroup, pid_list spared, pid_list *targets)
{
    pid_list pids;

    if (cgroup_processes(cgroup, &pids) < 0)
        return -1;
    FOR_EACH(pid, pids)
        if (!is_listed(spared, *pid))
            LIST_APPEND(*targets, *pid);
    return 0;
}

static int signal_each(const struct cgroup *cgroup, int signal, pid_list spared)
{
    pid_list targets = {0};
    int result = list_targets(cgroup, spared, &targets);

    for (size_t done = 0; done < targets.count; done += PIDFD_BATCH) {
        size_t count = targets.count - done < PIDFD_BATCH ? targets.count - done : PIDFD_BATCH;

        if (signal_batch(cgroup, targets.items + done, count, signal) < 0)
            result = -1;
    }
    return result;
}

static int kill_all(const struct cgroup *cgroup, pid_list spared)
{
    pid_list targets = {0};

    /* cgroup.kill came with Linux 5.14, and spares nobody. */
    if (cgroup->layout == CGROUP_V2 && !spared.count && main_folder(cgroup) &&
        control_write(main_folder(cgroup), "cgroup.kill", "1") == 0)
        return freezer_release(cgroup);
    if (list_targets(cgroup, spared, &targets) < 0)
        return -1;
    if (!targets.count)
        return freezer_release(cgroup);

    bool held = freezer_freeze(cgroup, clock_monotonic() + FREEZE_PATIENCE) == 0;
    int result = signal_each(cgroup, SIGKILL, spared);
    /* Without the freezer's word, a second pass catches what was born during the first. */
    if (!held)
        result = signal_each(cgroup, SIGKILL, spared);
    return freezer_release(cgroup) < 0 ? -1 : result;
}

int cgroup_signal_except(const struct cgroup *cgroup, int signal, pid_list spared)
{
    struct arena_block *mark = arena_mark();
    int result = signal == SIGKILL ? kill_all(cgroup, spared) : signal_each(cgroup, signal, spared);

    arena_release(mark);
    return result;
}

int cgroup_signal(const struct cgroup *cgroup, int signal, pid_t spared)
{
    return cgroup_signal_except(cgroup, signal, (pid_list){&spared, spared != 0, 0});
}

void cgroup_count_in_parent(const struct cgroup *child, pid_t spared)
{
    FOR_EACH(tree, child->trees) {
        pid_list pids = {0};

        if (child->layout != CGROUP_V1 || tree->borrowed || tree_has(tree, "freezer") ||
            (!tree_has(tree, "memory") && !tree_has(tree, "pids")))
            continue;
        collect_pids(AT_FDCWD, tree->path, &pids);
        FOR_EACH(pid, pids)
            if (*pid != spared)
                control_write(tree->path, "../cgroup.procs", arena_printf("%d", *pid));
    }
}

static int remove_folder(int parent, const char *name, void *context)
{
    (void)context;
    return unlinkat(parent, name, AT_REMOVEDIR) < 0 ? error_errno("remove cgroup %s", name) : 0;
}

static int remove_folders(const struct cgroup *cgroup)
{
    FOR_EACH(tree, cgroup->trees)
        if (!tree->borrowed && rmdir(tree->path) < 0 && errno != ENOENT &&
            tree_walk(tree->path, remove_folder, NULL) < 0)
            return -1;
    return 0;
}

/* True if it is worth another try. */
static bool await_exits(const struct cgroup *cgroup, unsigned round, int64_t deadline)
{
    int64_t soon = clock_monotonic() + SECOND;

    FOR_EACH(tree, cgroup->trees) {
        if (!tree_is_v2(tree) || tree->borrowed ||
            !control_number(tree->path, "cgroup.events", "populated").value)
            continue;
        /* Not to the deadline: a process that entered after the kill needs another. */
        control_await(tree->path, "populated 0", soon);
        return soon < deadline;
    }
    /* A process leaves the list, and our reach, a while before it leaves the folder. */
    return control_pause(round, deadline);
}

static int empty_and_remove(const struct cgroup *cgroup)
{
    int64_t deadline = clock_monotonic() + EXIT_PATIENCE;

    for (unsigned round = 0; remove_folders(cgroup) < 0; round++) {
        if (error_number() != EBUSY || cgroup_signal(cgroup, SIGKILL, 0) < 0)
            return -1;
        if (!await_exits(cgroup, round, deadline))
            return remove_folders(cgroup);
    }
    return 0;
}

static int finish(const struct cgroup *cgroup, int (*remove)(const struct cgroup *))
{
    struct arena_block *mark = arena_mark();
    int result = remove(cgroup);

    if (result == 0 && cgroup->unit && !cgroup->subgroup)
        result = systemd_stop(cgroup);
    arena_release(mark);
    return result;
}

int cgroup_destroy(const struct cgroup *cgroup)
{
    return finish(cgroup, empty_and_remove);
}

int cgroup_remove(const struct cgroup *cgroup)
{
    return finish(cgroup, remove_folders);
}

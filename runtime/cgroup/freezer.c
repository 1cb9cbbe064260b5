#include "cgroup/freezer.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "cgroup/tree.h"

#define FREEZE_PATIENCE (10 * SECOND)

static int freeze_v1(const char *folder, int64_t deadline)
{
    /* Each write tries again the tasks that were not ready for the last one. */
    for (unsigned round = 0;; round++) {
        if (control_write(folder, "freezer.state", "FROZEN") < 0)
            return -1;
        if (text_equal(control_read(folder, "freezer.state"), "FROZEN"))
            return 0;
        if (!control_pause(round, deadline)) {
            errno = ETIMEDOUT;
            return error_errno("freeze cgroup %s", folder);
        }
    }
}

int freezer_freeze(const struct cgroup *cgroup, int64_t deadline)
{
    const char *folder = cgroup_folder(cgroup, "freezer");

    if (!folder)
        return error_new("the container has no freezer cgroup: run it as root, or with "
                         "--systemd-cgroup on cgroup v2");
    if (cgroup->layout == CGROUP_V1)
        return freeze_v1(folder, deadline);
    if (control_write(folder, "cgroup.freeze", "1") < 0)
        return -1;
    return control_await(folder, "frozen 1", deadline);
}

static int thaw_v1(int parent, const char *name, void *context)
{
    (void)context;
    return file_write(parent, arena_printf("%s/freezer.state", name), "THAWED");
}

static int thaw(const struct cgroup *cgroup, const char *folder)
{
    if (cgroup->layout == CGROUP_V1)
        return thaw_v1(AT_FDCWD, folder, NULL);
    return control_write(folder, "cgroup.freeze", "0");
}

int freezer_release(const struct cgroup *cgroup)
{
    const char *folder = cgroup_folder(cgroup, "freezer");

    if (!folder)
        return 0;
    /* Only on v1 does a frozen process outlive SIGKILL. */
    if (cgroup->layout == CGROUP_V1)
        return tree_walk(folder, thaw_v1, NULL);
    return thaw(cgroup, folder) < 0 && error_number() != ENOENT && error_number() != ENODEV ? -1
                                                                                            : 0;
}

int cgroup_freeze(const struct cgroup *cgroup, bool frozen)
{
    const char *folder = cgroup_folder(cgroup, "freezer");

    if (!frozen)
        return folder ? thaw(cgroup, folder) : 0;
    if (freezer_freeze(cgroup, clock_monotonic() + FREEZE_PATIENCE) == 0)
        return 0;

    struct error cause = error_save();
    if (folder)
        thaw(cgroup, folder);
    error_restore(&cause);
    return -1;
}

bool cgroup_is_frozen(const struct cgroup *cgroup)
{
    const char *folder = cgroup_folder(cgroup, "freezer");
    struct arena_block *mark = arena_mark();
    bool frozen = false;

    if (folder && cgroup->layout == CGROUP_V2)
        frozen = control_number(folder, "cgroup.freeze", NULL).value;
    else if (folder)
        frozen = !text_equal(control_read(folder, "freezer.state") ?: "THAWED", "THAWED");
    arena_release(mark);
    return frozen;
}

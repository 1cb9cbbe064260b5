/* `update`. */
#include "container/update.h"

#include "backend/isolation.h"
#include "container/shared_netns.h"

static int publish(const struct container *container, const struct stored_plan *stored)
{
    if (stored_plan_save(container->dir, stored) < 0)
        return -1;
    return supervisor_deliver_to_all(container->dir, &CONTROL(CONTROL_RELOAD));
}

int container_begin_update(struct container *container, int *lock)
{
    enum container_status status = container_status(container);

    if (status == STATUS_CREATING || status == STATUS_STOPPED)
        return error_new("container not running");
    if (shared_netns_lock(container, lock) < 0 || container_load_config(container) < 0)
        return -1;
    return container_tighten(container, MOMENT_RUNNING, &container->stored.policy);
}

int container_update(struct container *container, struct oci_resources *resources,
                     const struct oci_intel_rdt *rdt)
{
    OWNED_FD int lock = -1;

    if (container_begin_update(container, &lock) < 0)
        return -1;

    struct stored_plan updated = container->stored;
    if (policy_apply_update(&updated.policy, resources) < 0 ||
        isolation_apply_update(&container->stored.policy, &updated.policy, &updated.plan,
                               resources) < 0)
        return -1;
    /* The supervisors hear first, since a lower limit can kill a process at once. */
    if (publish(container, &updated) == 0 && rdt_update(&container->state.rdt, rdt) == 0 &&
        cgroup_update(&container->state.cgroup, resources) == 0)
        return state_save(container->dir, &container->state);

    struct error cause = error_save();
    publish(container, &container->stored);
    error_restore(&cause);
    return -1;
}

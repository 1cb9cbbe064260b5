/* `update`. */
#include "container/lifecycle.h"
#include "policy/plan.h"

int container_update(struct container *container, struct oci_resources *resources,
                     const struct oci_intel_rdt *rdt)
{
    enum container_status status = container_status(container);
    struct state *state = &container->state;
    struct policy policy;

    if (status == STATUS_CREATING || status == STATUS_STOPPED)
        return error_new("container not running");
    if (policy_load(state->policy, &policy) < 0 || policy_apply_update(&policy, resources) < 0 ||
        rdt_update(&state->rdt, rdt) < 0 || cgroup_update(&state->cgroup, resources) < 0)
        return -1;
    state->policy = policy_save(&policy);
    return state_save(container->dir, state);
}

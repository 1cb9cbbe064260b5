#include "policy/volumes.h"

volume_list volumes_plan(const struct policy *policy, const struct oci_config *config,
                         const struct volume_request *request)
{
    bool by_policy = policy->level != LEVEL_OFF && !policy->pause;
    uint64_t size = policy->level == LEVEL_OFF ? POLICY_NONE : policy->disk;
    volume_list volumes = {0};

    if (by_policy && policy->root == ROOT_EPHEMERAL)
        LIST_APPEND(volumes,
                    (struct volume){VOLUME_ROOT, BACKING_TMPFS, "/", config->root.path, size});
    if ((by_policy && policy->root == ROOT_READONLY) ||
        (request->writable_tmp && config->root.readonly))
        LIST_APPEND(volumes, (struct volume){VOLUME_SCRATCH, BACKING_TMPFS, "/tmp", NULL, size});
    return volumes;
}

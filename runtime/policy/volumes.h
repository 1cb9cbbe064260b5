/* Which volumes a sandbox gets. */
#pragma once

#include "base/volume.h"
#include "oci/config.h"
#include "policy/policy.h"

/* What the command that makes the sandbox wants, whatever the policy. It is stored with the plan,
 * with a snapshot and with a checkpoint. */
struct volume_request {
    bool writable_tmp; /* a read-only root gets scratch space, and an ephemeral one a /tmp */
};

/* `config` is as the policy has rewritten it. */
volume_list volumes_plan(const struct policy *policy, const struct oci_config *config,
                         const struct volume_request *request);

/* Which volumes a sandbox gets. */
#pragma once

#include "base/volume.h"
#include "oci/config.h"
#include "policy/policy.h"

/* What the command that makes the sandbox wants, whatever the policy. It is stored with the plan,
 * with a snapshot and with a checkpoint. */
struct volume_request {
    bool writable_tmp; /* a read-only root gets scratch space, and an ephemeral one a /tmp */
    bool private_root; /* no mount point is made in the folder of a read-only root */
    /* A private layer, unless the policy says root=readonly. The config's root stays read-only, so
     * that its folder is safe from a sandbox that is made without this request. */
    bool ephemeral_root;
    /* Destinations of read-only binds of folders. They stay read-only in the config, so that the
     * host's folder is safe from a sandbox that is made without this request. */
    string_list overlays; /* writable and private under an ephemeral root */
    string_list drafted;  /* the workspace, then a linked worktree's common git folder if any */
    const char *draft, *draft_since; /* from draft_prepare: its folder, and when it began */
    const char *lasting; /* a folder. All volumes last: in it, or with a draft in the draft's */
};

extern const struct schema volume_schema, volume_request_schema;

/* `config` is as the policy has rewritten it. The root's layer or scratch space comes first. */
volume_list volumes_plan(const struct policy *policy, const struct oci_config *config,
                         const struct volume_request *request);

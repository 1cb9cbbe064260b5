/* A policy applied to a config: the config is rewritten, and what a config cannot say is the plan.
 * Both are pure functions of their arguments. At level `off` they change nothing. */
#pragma once

#include "base/error.h"
#include "policy/engine_needs.h"
#include "policy/policy.h"
#include "policy/volumes.h"

/* What the source of a bind mount turns out to be. */
struct bind_facts {
    const struct oci_mount *mount;
    bool host_root;
    bool folder, holds_files;  /* the second is also true of a regular file */
    bool nosuid;               /* so is the host's mount of it */
    bool cgroup, cgroup_below; /* it is in a cgroup tree; one is mounted below it */
    const char *engine_socket; /* one that it is or holds, or NULL */
};

/* What the rewrite needs to know of the machine; backend/host_facts.h gathers it. */
struct host_facts {
    bool rootless;
    bool made_by_try; /* the config is ours, not an engine's */
    bool memory_controller, cpu_controller, pids_controller;
    uint64_t open_files_limit; /* the runtime's own hard limit */
    uint32_t host_namespaces;  /* CLONE_NEW flags of the paths that lead to the host's own */
    bool root_is_hosts;
    LIST(struct bind_facts) binds;
    string_list proc_for_root;     /* the files of /proc that only root may read */
    oci_id_map own_uids, own_gids; /* of the runtime's user namespace; empty in the host's */
};

/* For a set-id file in one of `host_binds`. */
enum setid_rule {
    SETID_IGNORED,
    SETID_PREVENTED, /* it never gets the bit */
    SETID_WATCHED,   /* it loses the bit at the end; the filter tells whether to look for any */
    SETID_SWEPT,     /* the same, with no filter */
};

struct plan {
    bool supervised; /* by a keeper and a supervisor */
    bool isolated;   /* the workload runs in an inner network namespace */
    bool in_pod;     /* its log is read by a Kubernetes engine */
    volume_list volumes;
    string_list host_binds; /* where the sandbox can write to the host's files */
    uint32_t setid;
    string_list pinned;               /* folders that the sandbox must not rename; not stored */
    const struct oci_seccomp *filter; /* loaded as well as the config's, or NULL */
    string_list secrets;              /* values, whether or not `redact` has secrets */
    struct engine_needs engine;       /* under an isolation other than `container` */
    string_list unenforced;           /* keys */
    /* Not stored: the values that the container's variables held for its credentials, and the files
     * of certificates that they named. */
    string_map credential_values;
    string_list own_roots;
};

/* `policy` is brought in line with what will be enforced, as for `docker run -m 8g` or a pause
 * container. Paths in the config are absolute by now. */
int policy_apply(struct policy *policy, const struct host_facts *facts, struct oci_config *config,
                 struct plan *plan);
/* `config` is the container's own, as the engine wrote it. `plan` is the stored one, and gets the
 * exec's filter and secrets. */
int policy_apply_exec(const struct policy *policy, const struct host_facts *facts,
                      const struct oci_config *config, struct oci_process *process,
                      struct plan *plan);
/* The limits of an `update`: refused above a ceiling that the operator wrote, else rewritten as at
 * `create`. `policy` is brought in line with them. */
int policy_apply_update(struct policy *policy, struct oci_resources *resources);

/* What the global flags say. */
#pragma once

#include "policy/policy.h"

struct runtime {
    const char *root;    /* where containers' state is kept */
    const char *records; /* where records and the audit log go */
    bool systemd_cgroup;
    bool rootless; /* go without a cgroup where we may not make one */
    struct policy_sources policy;
};

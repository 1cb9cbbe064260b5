/* Looks at the machine on the policy's behalf, so that the policy itself stays pure. */
#pragma once

#include "cgroup/cgroup.h"
#include "policy/plan.h"

int facts_gather(const struct oci_config *config, const struct cgroup *cgroup,
                 struct policy_facts *facts);
/* The part that an exec needs. */
int facts_gather_exec(struct policy_facts *facts);

/* Looks at the machine on the policy's behalf, so that the policy itself stays pure. */
#pragma once

#include "cgroup/cgroup.h"
#include "policy/plan.h"

int host_facts_gather(const struct oci_config *config, const struct cgroup *cgroup,
                      struct host_facts *facts);

/* The resource keys, written into a config: cgroup limits, rlimits and thread counts. */
#pragma once

#include "policy/keys.h"
#include "policy/plan.h"

/* The config's own `memory` or `cpus`, which stands in place of the policy's; else POLICY_NONE. */
uint64_t limits_standing(const struct oci_resources *resources, const struct key *key);

/* Both bring the policy in line with what they wrote. */
int limits_apply_cgroup(struct policy *policy, const struct host_facts *facts,
                        struct oci_resources *resources, struct plan *plan);
void limits_apply_process(struct policy *policy, const struct host_facts *facts,
                          struct oci_process *process);

/* Lowers an rlimit, or adds it. Gives the hard limit that results. */
uint64_t limits_lower(struct oci_process *process, uint32_t type, uint64_t limit);

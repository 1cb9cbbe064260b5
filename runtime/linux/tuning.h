/* Settings that the kernel keeps for a process: limits, scheduling, placement and personality. */
#pragma once

#include "oci/config.h"

/* In the runtime, since no user namespace may: raises hard limits to what the process will need. */
int tuning_raise_limits(const struct oci_process *process);
int tuning_set_limits(const struct oci_process *process);

/* Scheduler, I/O priority, memory policy and personality. */
int tuning_apply(const struct oci_config *config, const struct oci_process *process);
int tuning_set_oom_score(int proc, const struct oci_process *process);
/* A list such as "0-3,7". An empty one means every CPU that the cgroup allows. */
int tuning_set_affinity(const char *cpus);

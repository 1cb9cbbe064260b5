/* `privileges=reduced` and `dropped`. */
#pragma once

#include "policy/plan.h"

/* Refuses a config that would void the policy. */
int privileges_check(const struct policy_facts *facts, const struct oci_config *config);
int privileges_check_process(const struct oci_process *process);

int privileges_apply(const struct policy *policy, const struct policy_facts *facts,
                     const struct oci_config *config, struct oci_process *process);
/* Removes the systemd unit properties that could do more than shape a stop. */
void privileges_filter_annotations(struct oci_config *config);

/* The system calls that a sandbox goes without. */
const struct oci_seccomp *privileges_filter(void);

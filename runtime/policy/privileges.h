/* `privileges=reduced` and `dropped`. */
#pragma once

#include "policy/plan.h"

/* Refuses a config that would void the policy. */
int privileges_check(const struct host_facts *facts, const struct oci_config *config);
int privileges_check_process(const struct oci_process *process);

int privileges_apply(const struct policy *policy, const struct host_facts *facts,
                     const struct oci_config *config, struct oci_process *process);
/* "ro" leaves the mounts below a recursive bind writable. Where a cgroup tree is among them, as
 * under the /sys of a rootless config, this makes them read-only too. */
void privileges_seal_binds(const struct host_facts *facts, struct oci_config *config);
/* The host's root needs no capability to write the kernel's settings, kernel.core_pattern among
 * them. Engines make those read-only, and this does so for a config that doesn't. */
void privileges_seal_settings(struct oci_config *config);
/* Removes the systemd unit properties that could do more than shape a stop. */
void privileges_filter_annotations(struct oci_config *config);

/* The system calls that a sandbox goes without. */
const struct oci_seccomp *privileges_filter(void);

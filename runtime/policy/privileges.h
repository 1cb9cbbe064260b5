/* `privileges=reduced` and `dropped`. */
#pragma once

#include "policy/plan.h"

/* Refuses a config that would void the policy. */
int privileges_check(const struct host_facts *facts, const struct oci_config *config);
int privileges_check_process(const struct oci_process *process);

/* A copy that lacks two capabilities. NULL stands for none at all. */
struct oci_capabilities *privileges_without(const struct oci_capabilities *asked, const char *one,
                                            const char *other);
int privileges_apply(const struct policy *policy, const struct host_facts *facts,
                     const struct oci_config *config, struct oci_process *process);
/* "ro" leaves the mounts below a recursive bind writable. Where a cgroup tree is among them, as
 * under the /sys of a rootless config, this makes them read-only too. */
void privileges_seal_binds(const struct host_facts *facts, struct oci_config *config);
/* Makes the kernel's settings read-only, and masks the files that give its secrets away, whatever
 * the config says. The host's root needs no capability to write kernel.core_pattern. */
void privileges_seal_kernel(const struct policy *policy, const struct host_facts *facts,
                            struct oci_config *config);
/* Removes the systemd unit properties that could do more than shape a stop. */
void privileges_filter_annotations(struct oci_config *config);

/* The system call filter, or NULL if neither part is wanted. With `confines` it allows only what it
 * lists. With `watches_setid` a listener hears of each call that could make a set-id file. */
const struct oci_seccomp *privileges_filter(bool confines, bool watches_setid);

/* AppArmor and SELinux. */
#pragma once

#include "oci/process.h"

bool lsm_has_selinux(void);

/* Refuses a label for a module that this host doesn't run. If `lenient`, such an AppArmor profile
 * is dropped with a warning, as other runtimes run without it. */
int lsm_check(struct oci_process *process, bool lenient);
/* Sets the labels that the next exec takes. `proc` is the runtime's own. */
int lsm_label_exec(int proc, const struct oci_process *process);
/* Sets the SELinux label of keyrings made from now on. */
int lsm_label_keys(int proc, const struct oci_process *process);

/* For a file system that takes no context option. `label` may be NULL. */
int lsm_label_file(const char *path, const char *label);
/* A mount's options with the context added. `label` may be NULL. */
const char *lsm_label_mount(const char *data, const char *label);

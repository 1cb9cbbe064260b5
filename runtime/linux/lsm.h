/* AppArmor and SELinux. */
#pragma once

#include "oci/process.h"

bool lsm_has_selinux(void);

/* Refuses a label for a module that this host doesn't run. */
int lsm_check(const struct oci_process *process);
/* Sets the labels that the next exec takes. `proc` is the runtime's own. */
int lsm_label_exec(int proc, const struct oci_process *process);
/* Sets the SELinux label of keyrings made from now on. */
int lsm_label_keys(int proc, const struct oci_process *process);

/* A mount's options with the context added. `label` may be NULL. */
const char *lsm_label_mount(const char *data, const char *label);

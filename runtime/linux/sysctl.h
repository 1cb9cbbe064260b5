/* linux.sysctl. */
#pragma once

#include "oci/config.h"

/* Refuses a setting whose namespace is not among the container's own (CLONE_NEW flags). */
int sysctl_check(const struct oci_config *config, uint32_t own_namespaces);
/* Writes them for the caller's namespaces, through the runtime's own procfs. */
int sysctl_apply(int proc, const struct oci_config *config);

/* `setup microvm`: the guest's files, from a Linux kernel that is packaged for virtual machines. */
#pragma once

#include "policy/policy.h"

/* `image` is a vmlinuz-RELEASE in a folder called boot, whose sibling lib/modules has its modules.
 * With NULL it is the newest of Debian's cloud kernels. The folder that the policy file names is
 * replaced whole, or not at all. */
int microvm_setup(const struct policy_sources *sources, const char *image);

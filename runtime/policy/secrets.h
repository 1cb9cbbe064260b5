/* Which values of a process are secrets. */
#pragma once

#include "policy/plan.h"

/* Adds them to the plan's. */
void policy_find_secrets(const struct oci_process *process, struct plan *plan);

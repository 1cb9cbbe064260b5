/* What becomes of set-id files in the host's folders. supervisor/traps/ carries it out. */
#pragma once

#include "policy/plan.h"

/* Fills in the plan's `setid` and `host_binds`. */
void setid_plan(const struct policy *policy, const struct host_facts *facts,
                const struct oci_config *config, struct plan *plan);

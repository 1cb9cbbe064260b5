/* What the supervisor may still do once the workload runs. */
#pragma once

#include "supervisor/spawn.h"

/* Gives up every capability that the job has no use for. */
int capabilities_drop_unused(const struct supervisor_job *job, bool has_guards);
int capabilities_keep_for_cells(const struct policy *policy);

/* The freezer, as a kill uses it. */
#pragma once

#include "cgroup/cgroup.h"

/* After a failure, the processes that did freeze stay frozen. */
int freezer_freeze(const struct cgroup *cgroup, int64_t deadline);
/* Lets killed processes die, also those that the container froze in cgroups of its own. */
int freezer_release(const struct cgroup *cgroup);

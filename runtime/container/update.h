/* What an update of limits and an update of the policy share. */
#pragma once

#include "container/lifecycle.h"

/* Checks that the container runs, locks its network namespace into `lock`, and loads its plan. */
int container_begin_update(struct container *container, int *lock);

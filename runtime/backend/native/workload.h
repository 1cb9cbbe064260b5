/* The launched process, from inside the container to the exec of its program. */
#pragma once

#include "backend/native/launch.h"

/* Returns only on failure. */
void workload_execute(struct launch *launch);

/* Waits for CHANNEL_PROCEED. */
int init_wait(struct launch *launch);

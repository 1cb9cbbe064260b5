/* The launched process, from inside the container to the exec of its program. */
#pragma once

#include "backend/native/init.h"

/* Returns only on failure. */
void workload_execute(struct init *init);

/* Waits until the launcher releases that barrier. `fd` gets its descriptor, and may be NULL. */
int init_wait(const struct init *init, enum barrier barrier, int *fd);
/* The state document for a hook. */
const char *init_hook_state(const struct init *init);

/* Putting a persistent sandbox to sleep: on request, or by a process that waits for the moment. */
#pragma once

#include "files/persist/store.h"

/* With PERSIST_LOCK held and the config loaded. Ends its execs, saves its other processes if it
 * can, and removes all of it but its folder in the store. `why` is the value for CONTROL_KILL.
 * Returns 1, with the reason as the error, if processes were lost. */
int sleep_now(struct container *container, int why);

/* When a persistent sandbox is ready to start: saves it, and if it is detached, forks the sleeper.
 * That process keeps the runtime's privileges, which CRIU needs and the supervisor has given up. */
int sleep_arrange(struct container *container, bool detached);

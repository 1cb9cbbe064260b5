/* Working in another network namespace. */
#pragma once

#include <stdbool.h>

bool netns_is_current(int namespace);
/* Joins it, by way of the user namespace that owns it where our own privileges don't reach. */
int netns_enter(int namespace);

/* Runs `work` in that namespace and returns its result. A user could not come back, so for one it
 * runs in a child, which shares our memory and descriptors while we wait. */
int netns_call(int namespace, int (*work)(void *context), void *context);

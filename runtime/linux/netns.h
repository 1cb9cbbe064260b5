/* Working in another network namespace. */
#pragma once

#include <stdbool.h>

bool netns_is_current(int namespace);
/* Joins it, by way of the user namespace that owns it where our own privileges don't reach. */
int netns_enter(int namespace);

/* Runs `work` in that namespace and returns its result. It runs in a child, since a user could not
 * come back, but one that shares our memory and descriptors while we wait. */
int netns_call(int namespace, int (*work)(void *context), void *context);

/* A child that cleans up after a command which is killed, even with SIGKILL. */
#pragma once

#include <stddef.h>

/* Forks it, with a copy of the caller's memory and of the descriptors in `kept`. If the caller ends
 * before watchdog_cancel, it calls `clean_up`. Returns a pidfd. */
int watchdog_start(void (*clean_up)(void *context), void *context, const int *kept, size_t count);
/* Returns once it has gone, and keeps the current error. -1 is ignored. */
void watchdog_cancel(int *watchdog);

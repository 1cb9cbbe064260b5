/* The operator's `on-violation` program. */
#pragma once

enum { VIOLATION_HOOK_SECONDS = 10 };

/* Called in another process, which has the caller's memory but none of its descriptors. */
typedef void violation_hook_failed(const void *context, const char *how);

/* Starts it with the text as its input, and doesn't wait. Whatever becomes of the caller, it and
 * its process group are killed when it exits or its time is up. */
void violation_hook_start(const char *program, const char *input, violation_hook_failed *failed,
                          const void *context);

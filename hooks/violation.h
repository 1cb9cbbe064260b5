/* The operator's `on-violation` program. */
#pragma once

enum { VIOLATION_HOOK_SECONDS = 10 };

/* Starts it with the text as its input, and doesn't wait. Whatever becomes of the caller, it and
 * its process group are killed when it exits or its time is up. */
void violation_hook_start(const char *program, const char *input);

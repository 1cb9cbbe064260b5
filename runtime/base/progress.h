/* One line on a terminal that says how far a long operation has come. Where standard error is no
 * terminal, and outside begin and end, these do nothing. */
#pragma once

#include <stdint.h>

/* Starts a step, or the next one. `total` is in bytes, or 0 if unknown. */
void progress_begin(const char *step, uint64_t total);
void progress_add(uint64_t bytes);
void progress_end(void);

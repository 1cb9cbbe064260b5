/* Compiled seccomp programs on disk, since compiling takes longer than all the rest of a start.
 * The cache is only ever a shortcut: whatever is wrong with it, the caller compiles. */
#pragma once

#include "linux/filter.h"

enum { FILTER_CACHE_ENTRIES = 64 };

/* `key` is the text of everything that affects the program. */
bool filter_cache_get(const char *folder, const char *key, struct filter *filter);
void filter_cache_put(const char *folder, const char *key, const struct filter *filter);

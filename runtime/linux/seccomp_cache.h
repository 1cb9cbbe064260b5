/* Compiled seccomp programs on disk, since compiling takes longer than all the rest of a start.
 * The cache is only ever a shortcut: whatever is wrong with it, the caller compiles. */
#pragma once

#include "linux/seccomp.h"

enum { FILTER_CACHE_ENTRIES = 64 };

bool filter_cache_get(const char *folder, const struct oci_seccomp *profile, struct filter *filter);
void filter_cache_put(const char *folder, const struct oci_seccomp *profile,
                      const struct filter *filter);

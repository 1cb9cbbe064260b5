/* Compiled seccomp programs on disk, since compiling takes longer than all the rest of a start.
 * The cache is only ever a shortcut: whatever is wrong with it, the caller compiles. */
#pragma once

#include "linux/seccomp.h"

enum { SECCOMP_CACHE_ENTRIES = 64 };

bool seccomp_cache_get(const char *folder, const struct oci_seccomp *profile,
                       struct seccomp_program *filter);
void seccomp_cache_put(const char *folder, const struct oci_seccomp *profile,
                       const struct seccomp_program *filter);

/* Seccomp profiles as programs for the kernel. */
#pragma once

#include <linux/filter.h>

#include "oci/seccomp.h"

struct seccomp_program {
    struct sock_filter *code; /* NULL if there is no filter */
    size_t length;
    uint32_t flags; /* for seccomp(2) */
};

/* Takes the program from the cache folder, or compiles it and puts it there. `profile` may be NULL.
 * A name that libseccomp doesn't know is skipped. */
int seccomp_program_prepare(const struct oci_seccomp *profile, const char *cache,
                            struct seccomp_program *filter);
int seccomp_program_compile(const struct oci_seccomp *profile, struct seccomp_program *filter);
struct seccomp_program seccomp_compile_ordered(const struct oci_seccomp *profile);

/* `listener` gets the descriptor for notifications, or -1. */
int seccomp_program_load(const struct seccomp_program *filter, int *listener);
bool seccomp_program_notifies(const struct seccomp_program *filter);
bool seccomp_flag_supported(uint32_t flag);

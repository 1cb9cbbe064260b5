/* Seccomp profiles as programs for the kernel. */
#pragma once

#include <linux/filter.h>

#include "oci/seccomp.h"

struct filter {
    struct sock_filter *code; /* NULL if there is no filter */
    size_t length;
    uint32_t flags; /* for seccomp(2) */
};

/* Takes the program from the cache folder, or compiles it and puts it there. `profile` may be NULL.
 * A name that libseccomp doesn't know is skipped; one in digits is the number of a call that has it
 * on every architecture, as all from 424 up do. */
int filter_prepare(const struct oci_seccomp *profile, const char *cache, struct filter *filter);
int filter_compile(const struct oci_seccomp *profile, struct filter *filter);

/* `listener` gets the descriptor for notifications, or -1. */
int filter_load(const struct filter *filter, int *listener);
bool filter_notifies(const struct filter *filter);
bool filter_flag_supported(uint32_t flag);

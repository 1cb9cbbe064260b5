/* A bundle's config, read once. */
#pragma once

#include "oci/config.h"

struct bundle {
    const char *path; /* absolute */
    const char *text; /* the very bytes that were validated */
    size_t size;
    struct oci_config config; /* with the root and the sources of binds made absolute */
};

/* NULL is the working directory. */
int bundle_read(const char *path, struct bundle *bundle);
/* For a config that is in no file. Relative paths start at `path`, which is absolute. */
int bundle_from_text(const char *path, const char *text, size_t size, struct bundle *bundle);

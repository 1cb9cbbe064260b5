/* `cp`: files and folders into and out of a container, which goes on running if it does. */
#pragma once

#include "container/container.h"

struct copy_request {
    const char *source, *destination; /* one is a path in the container */
    bool inward;
    uint64_t max_bytes, max_files; /* 0 for no limit. Past them: EFBIG and EDQUOT */
};

/* With the config loaded. The caller may end up in the container's user namespace. */
int container_copy(const struct container *container, const struct copy_request *request);

/* `create`, `start` and, unless it detaches, the wait and `delete`, in one command. */
#pragma once

#include "container/lifecycle.h"

struct run_options {
    struct create_options create;
    bool keep, no_subreaper;
};

/* On a container just claimed. Returns the exit code. */
int container_run(struct container *container, const struct bundle *bundle,
                  const struct run_options *options);

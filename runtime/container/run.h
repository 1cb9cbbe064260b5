/* `create`, `start` and, unless it detaches, the wait and `delete`, in one command. */
#pragma once

#include "container/lifecycle.h"

struct run_options {
    struct create_options create;
    bool keep, no_subreaper;
    bool ends_with_caller; /* in the foreground: even a SIGKILL of this process leaves nothing */
};

/* On a container just claimed. Returns the exit code. */
int container_run(struct container *container, const struct bundle *bundle,
                  const struct run_options *options);

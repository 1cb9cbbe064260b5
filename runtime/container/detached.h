/* Starting a sandbox in the background with no engine to hold its streams. It gets none of the
 * caller's, so that `id=$(agentsbx ...)` returns. */
#pragma once

#include "container/run.h"

struct detached_files {
    const char *input, *output; /* each may be NULL */
};

/* Opens those that are named, in place of what `stdio` holds, and /dev/null for any -1 left. */
int detached_open(const struct detached_files *files, int stdio[3]);
/* container_run with those for its standard input, output and error. */
int detached_run(struct container *container, const struct bundle *bundle,
                 const struct run_options *options, const int stdio[3]);

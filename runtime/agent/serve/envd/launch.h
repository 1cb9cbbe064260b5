/* Starting a command as an engine does, with `exec --detach`. The caller becomes the parent of the
 * exec's keeper, which exits with the command's code once all its output has been written. */
#pragma once

#include "agent/serve/envd/holder.h"

struct launched_command {
    const char *exec_id;
    pid_t keeper;
    uint64_t pid; /* in the sandbox */
    /* None blocks. With a terminal, `input` and `out` are its master. */
    int input, out, err;
};

/* `folder` takes some files meanwhile. */
int launch_command(int folder, const struct holder_job *job, struct launched_command *launched);

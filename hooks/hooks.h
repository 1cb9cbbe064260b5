/* The hooks of config.json. */
#pragma once

#include "oci/config.h"

struct hook_context {
    const char *state; /* JSON, for standard input */
    int folder;        /* to run in, or -1 for the caller's */
    char **env;        /* for a hook that has none of its own */
};

/* In order, stopping at the first that fails. Each is judged by its exit status alone, and the
 * error quotes the end of what it printed. */
int hooks_run(const char *stage, oci_hook_list hooks, const struct hook_context *context);

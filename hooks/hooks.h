/* The hooks of config.json. */
#pragma once

#include "oci/config.h"

struct hook_context {
    const char *state; /* JSON, for standard input */
    int folder;        /* to run in, or -1 for the caller's */
    char **env;        /* for a hook that has none of its own */
};

/* Judged by its exit status alone. The error quotes the end of what it printed. */
int hook_run(const struct oci_hook *hook, const struct hook_context *context);
/* In order, stopping at the first that fails. */
int hooks_run(const char *stage, oci_hook_list hooks, const struct hook_context *context);

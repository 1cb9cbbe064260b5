/* Other programs of the host, such as an engine that is asked to read its own configuration. */
#pragma once

#include <stdbool.h>

#include "base/list.h"

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The full path of the running binary, or NULL with an error. */
const char *host_own_binary(void);

/* Runs it to its end, with `input` (or nothing) to read, and gives what it printed. If it fails,
 * NULL, and the error is the last line of its standard error. */
const char *host_run(const char *const *argv, const char *input);
/* The same, from one descriptor to another. */
int host_filter(const char *const *argv, int in, int out);

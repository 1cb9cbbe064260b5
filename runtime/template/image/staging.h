/* A hidden folder in the store, in which an image is made or taken apart. It never outlasts its
 * command: a janitor process removes it if the command is killed, and after a crash of both, or of
 * the machine, the next command that stages anything does. */
#pragma once

#include <sys/types.h>

#include "container/runtime.h"

struct staging {
    const struct runtime *runtime;
    const char *path;
    const char *sandbox; /* the id for sandboxes that work in it; the clean-up deletes that one */
    int folder;          /* locked, which tells it from an abandoned one */
    pid_t janitor;
};

int staging_begin(const struct runtime *runtime, const char *store, struct staging *staging);
/* Removes it with all that it holds. Keeps the error, and returns `result`. */
int staging_end(struct staging *staging, int result);
/* Removes a file or tree inside it, whatever its depth and modes. */
int staging_remove(const struct staging *staging, const char *path);

/* A hidden or read-only path within a bind is a mount, which Linux drops when the host deletes or
 * replaces the file beneath it. This mounts it again, and undoes what came in between. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/loop.h"

struct supervisor;

struct guard {
    const char *path; /* in the sandbox */
    size_t bind_length;
    bool hidden;
    int trusted; /* for a git config: the file that the sandbox started with. Else -1 */
    int exposed; /* the last file that took its place, beneath the new mount, or -1 */
};

struct guard_watch {
    struct guard *items;
    size_t count;
    int root;
    int *folders; /* those above the guards, which signal a new name */
    size_t folder_count;
    struct event change;
    int signals;
};

int guards_watch(struct supervisor *supervisor);
/* Once the workload has ended. */
void guards_conclude(struct supervisor *supervisor);

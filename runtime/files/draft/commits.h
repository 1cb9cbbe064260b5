/* The commits made in a draft. Git never runs in what the sandbox wrote: the new objects and
 * branches are copied to a repository of our making, which the host's fetches from. For a worker.
 */
#pragma once

#include "files/draft/changes.h"

struct commits {
    const char *host, *copy; /* git folders */
    string_list tips;        /* those that the host lacks */
    string_list branches;    /* the host's new branch for each */
};

/* Changes nothing on the host. Adds the submodules that have new objects to `changes->left`. */
int commits_find(const struct draft *draft, struct draft_changes *changes, struct commits *commits);
int commits_fetch(const struct commits *commits);

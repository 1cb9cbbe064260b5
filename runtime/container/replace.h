/* Replacing a container by another with its id, as a rollback does. The old one waits, paused,
 * under a hidden name while the new one is built, and comes back if that fails or the caller is
 * killed. Other commands on that id wait meanwhile. */
#pragma once

#include "container/container.h"

struct replacement {
    struct container *old, *fresh;
    int marker, watchdog;
    bool paused; /* by us */
};

/* `old` is loaded and locked. Claims `fresh` in its place. */
int replace_begin(struct replacement *replacement, struct container *old, struct container *fresh);
/* Ends the old one, after which there is no way back. A second call does nothing. */
int replace_commit(struct replacement *replacement);
bool replace_is_committed(const struct replacement *replacement);
/* Goes back unless it is committed, and lets the others go on. Keeps the current error. */
void replace_end(struct replacement *replacement);

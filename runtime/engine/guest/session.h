/* The guest's end of a session, in a process of its own. */
#pragma once

#include "engine/guest/guest.h"

/* For a session that is PID 1 itself, which saves a fork at the start. When `wake` first is
 * readable, or is again after that child's death, `main` runs in a child and spawns the others. */
struct spawner {
    int wake;
    void (*main)(const struct guest *guest);
};

/* `spawner` may be NULL. */
_Noreturn void session_serve(const struct guest *guest, int socket, const struct spawner *spawner);

/* While a command uses no processor time, none of its counters and files can change. So the
 * supervisor stops sampling them, and has the kernel say when one of its threads runs again. */
#pragma once

#include <stdbool.h>

#include "base/loop.h"

struct supervisor;

struct idle_watch {
    struct event signal;
    int *counters; /* a perf event for each thread, or NULL while the supervisor samples */
    size_t count;
    bool refused; /* by the kernel, so there is no use in asking again */
};

void idle_watch(struct supervisor *supervisor);
/* After a sample that found the command idle. Stops the timers, unless it cannot be watched. */
void idle_begin(struct supervisor *supervisor);
/* Starts them again, if they were stopped. */
void idle_end(struct supervisor *supervisor);

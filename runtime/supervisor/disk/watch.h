/* Enforces `disk` where no volume does. */
#pragma once

#include "base/loop.h"
#include "supervisor/disk/writable_mounts.h"

struct supervisor;

struct disk_watch {
    struct writable_mounts mounts;
    struct event measured;
    pid_t walker; /* or 0 */
    int baseline;
    uint64_t added, growth; /* by the last walk, and by the file systems' word since it began */
    bool ran_since_walk;
    int64_t walk_began, walk_took, idle_from;
};

void disk_watch(struct supervisor *supervisor);
int disk_start(struct supervisor *supervisor);
int64_t disk_interval(const struct supervisor *supervisor);
/* Is told whether the sandbox ran since the last sample, and whether much. Returns the time until
 * the next. */
int64_t disk_sample(struct supervisor *supervisor, bool ran, bool busy);
void disk_stop(struct supervisor *supervisor);

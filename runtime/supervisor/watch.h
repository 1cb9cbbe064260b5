/* What a supervisor keeps in order to watch the limits and to give an account of its command. */
#pragma once

#include "base/loop.h"
#include "cgroup/cgroup.h"
#include "supervisor/disk/writable_mounts.h"

/* Beyond VIOLATION_LIMIT different ones, each key has one entry for all its others. */
enum { VIOLATION_LIMIT = 32, VIOLATION_SLOTS = VIOLATION_LIMIT + 16, NOTICE_LIMIT = 16 };

struct violation {
    char *key, *detail; /* not in the arena, and not yet redacted */
    uint64_t count;
};

struct violations {
    struct violation items[VIOLATION_SLOTS];
    size_t count;
};

struct limit_watch {
    struct event tick;
    struct cgroup_usage usage; /* of the command, at the last sample */
    uint64_t oom_kills, refused_forks;
    int64_t sampled_at, oom_seen_at;
    bool space_was_full, was_idle;
};

struct disk_watch {
    struct writable_mounts mounts;
    struct event measured;
    pid_t walker; /* or 0 */
    int baseline;
    uint64_t added, growth; /* by the last walk, and by the file systems' word since it began */
    bool ran_since_walk;
    int64_t walk_began, walk_took, idle_from;
};

struct account {
    int record;         /* the file, or -1 */
    string_list args;   /* redacted, and cut to size */
    int64_t started_at; /* wall time */
};

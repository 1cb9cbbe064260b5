/* Samples the counters of the limits that the kernel enforces in silence. */
#pragma once

#include "base/loop.h"
#include "cgroup/cgroup.h"

struct supervisor;

struct limit_watch {
    struct event tick;
    struct cgroup_usage usage; /* of the command, at the last sample */
    uint64_t oom_kills, refused_forks;
    int64_t oom_seen_at;
    bool space_was_full, was_idle;
};

int limits_watch(struct supervisor *supervisor);
int limits_start(struct supervisor *supervisor);
/* Reads the counters, and reports those that have risen. */
void limits_sample(struct supervisor *supervisor);
/* Before an exec starts, which must not be told of what the next sample would find. */
void limits_catch_up(struct supervisor *supervisor);
/* For processes that `memory` killed, and for those that `pids` refused. */
void limits_report(struct supervisor *supervisor, uint64_t kills, uint64_t forks);
/* Answers CONTROL_DISK. */
void limits_answer(struct supervisor *supervisor, int answer);
/* For the keys of a plan's `unenforced`. */
const char *limits_unenforced_notice(string_list keys);
/* Takes the last sample, which may change the reason to `memory`. */
void limits_conclude(struct supervisor *supervisor);

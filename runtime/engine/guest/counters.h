/* What the guest's kernel counts of the limits that it enforces in silence. */
#pragma once

#include <stdbool.h>

#include "engine/protocol.h"

struct counters {
    int cgroup;
    uint64_t refused_forks, memory_kills; /* at the last look */
    int64_t network_attempts;             /* at the first */
    uint64_t tasks;
    bool is_steady; /* the number of tasks was the same at the last two looks */
    bool watches_network, was_full;
};

#define COUNTERS_CLOSED ((struct counters){.cgroup = -1})

void counters_open(struct counters *counters, int cgroup, bool watches_network);
/* What has happened since the last call. */
struct session_limits counters_sample(struct counters *counters);
bool counters_network_tried(const struct counters *counters);

/* For a cell, whose start and end are sessions of their own. The first is for their spawner. */
int counters_share_mark(void);
void counters_mark_network(void);
bool counters_network_tried_since_mark(void);

/* The RLIMIT_NPROC that stands for the cgroup's limit, or UINT64_MAX. */
uint64_t counters_user_limit(int cgroup);

/* What `events` reports of a cgroup. */
#pragma once

#include <poll.h>

#include "cgroup/cgroup.h"

/* runc's JSON: cpu, cpuset, memory, pids, blkio and hugetlb. What the host doesn't count is 0. */
struct json *cgroup_stats(const struct cgroup *cgroup);

struct cgroup_oom_watch {
    struct pollfd ready; /* its fd is -1 where there is no memory controller */
    uint64_t seen;
};

int cgroup_oom_open(const struct cgroup *cgroup, struct cgroup_oom_watch *watch);
/* How often the cgroup has run out of memory since the last call. Does not block. */
uint64_t cgroup_oom_count(const struct cgroup *cgroup, struct cgroup_oom_watch *watch);

/* Relaying and redaction run outside the sandbox's cgroup. This holds them to its `cpus`. */
#pragma once

#include "base/loop.h"

struct supervisor;

struct throttle {
    struct event resume;
    int64_t charged, charged_at; /* processor time, and when it was last charged */
};

void throttle_watch(struct supervisor *supervisor);
/* After each read. Stops reading for as long as the work so far is ahead of `cpus`. */
void throttle_charge(struct supervisor *supervisor);
/* The processor time of the supervisor, its redactor, and the children that it has reaped. */
int64_t throttle_cpu_used(const struct supervisor *supervisor);

/* What a keeper and its supervisor say to each other, one message a write. The keeper is inside
 * the sandbox, so the supervisor believes only what it could not abuse. */
#pragma once

#include <stdint.h>

/* One side's ends of two pipes. A socket would do, but CRIU cannot dump half of one. */
struct keeper_pipes {
    int orders, reports;
};

/* The keeper's descriptors: those two, and an eventfd that holds the workload's pid. */
enum { KEEPER_ORDERS, KEEPER_REPORTS, KEEPER_WORKLOAD };

/* In place of the pid, for a sandbox with no main command. No process has it. */
enum { KEEPER_NO_WORKLOAD = INT32_MAX };

enum keeper_kind {
    /* From the keeper. */
    KEEPER_READY, /* its filter is in place */
    KEEPER_ENDED, /* value: the workload's wait status */
    /* From the supervisor. */
    KEEPER_SIGNAL,    /* value: a signal for the workload */
    KEEPER_KILL_TREE, /* for a sandbox that has no cgroup */
    KEEPER_EXIT,      /* value: the exit code, now that all output is written */
};

struct keeper_message {
    uint32_t kind;
    int32_t value;
    /* With KEEPER_ENDED: of the workload and the children that it waited for. */
    uint64_t cpu_nanoseconds, peak_memory_bytes;
};

/* A capped stream: its head live, and at its end a marker for what was lost, and its tail. */
#pragma once

#include <stdbool.h>

#include "stream/redact/window.h"

/* The tail waits in memory, outside the sandbox's limits. */
enum { CAP_TAIL_LIMIT = 64 << 20 };

struct cap {
    uint64_t limit;
    size_t tail_limit;
    const char *newline;
    window_sink *sink;
    void *context;

    uint64_t seen, passed; /* since the budget began */
    bool in_line;          /* the last byte that was passed on is no newline */
    char *ring;            /* the last of the bytes that were not */
    size_t ring_size;

    uint64_t dropped;
    bool overflowed;
};

/* `limit` may be UINT64_MAX. No page is touched before it is needed. */
int cap_open(struct cap *cap, uint64_t limit, uint64_t tail_limit, window_sink *sink,
             void *context);
void cap_close(struct cap *cap);

void cap_write(struct cap *cap, const char *bytes, size_t size);
/* Passes on the marker and the tail, and starts a fresh budget. */
void cap_finish(struct cap *cap);

/* A capped stream: its head live, and at its end a marker for what was lost, and its tail. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Gets what is to be passed on. */
typedef void cap_sink(void *context, const char *bytes, size_t size);

/* The tail waits in memory, outside the sandbox's limits. */
enum { CAP_TAIL_LIMIT = 64 << 20 };

struct cap {
    uint64_t limit;
    size_t tail_limit;
    const char *newline;
    cap_sink *sink;
    void *context;

    uint64_t seen, passed; /* since the budget began */
    bool in_line;          /* the last byte that was passed on is no newline */
    char *ring;            /* the last of the bytes that were not */
    size_t ring_size;

    uint64_t total, dropped;
    bool overflowed, cut; /* it has outgrown the head; and the tail as well */
    char magic[5];        /* the bytes where a tar archive has "ustar" */
};

/* `limit` may be UINT64_MAX. No page is touched before it is needed. */
int cap_open(struct cap *cap, uint64_t limit, uint64_t tail_limit, cap_sink *sink, void *context);
void cap_close(struct cap *cap);

void cap_write(struct cap *cap, const char *bytes, size_t size);
/* Passes on the marker and the tail, if any. Later bytes are past the cap too. */
void cap_flush(struct cap *cap);
/* The same, but starts a fresh budget. */
void cap_renew(struct cap *cap);

/* The event loop. An event's owner sets its fields as things change, and the loop reads them afresh
 * each turn, so there is nothing to keep in step. What a handler takes from the arena is released
 * when it returns. */
#pragma once

#include <poll.h>
#include <stddef.h>
#include <stdint.h>

struct event {
    int fd;      /* or -1 */
    short wants; /* POLLIN or POLLOUT. Errors and hang-ups are always reported */
    int64_t due; /* a monotonic time, or 0. Cleared when it comes */
    /* `ready` is what poll reported, or 0 if the time came. */
    void (*handle)(void *context, short ready);
    void *context;
};

enum { LOOP_EVENTS = 40 };

struct loop {
    struct event *events[LOOP_EVENTS];
    size_t count;
};

/* The event must outlive the loop. It starts with no descriptor and no time. */
void loop_add(struct loop *loop, struct event *event, void (*handle)(void *context, short ready),
              void *context);
/* Sleeps until something happens, and handles it. */
int loop_turn(struct loop *loop);

/* The gateway's event loop. It takes one event at a time, so a handler may close any descriptor,
 * and reuse its watch, without leaving a stale event behind. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/epoll.h>

/* The struct that holds a member. */
#define OWNER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct poller_watch {
    int fd;
    void (*ready)(struct poller_watch *watch, uint32_t events);
};

int poller_open(void);
/* Closing the descriptor ends the watch. */
int poller_add(struct poller_watch *watch, uint32_t events);
/* An edge-triggered watch that is ready now is reported again, behind the others. */
int poller_change(struct poller_watch *watch, uint32_t events);
/* For a descriptor of which another process has a copy: closing ours would not end the watch. */
void poller_remove(struct poller_watch *watch);

/* Handles one event, or none if the time runs out, and returns how many. -1 ms is for ever. */
int poller_dispatch(int milliseconds);

/* The shorter of two such times. */
static inline int poller_sooner(int left, int right)
{
    return left < 0 || (right >= 0 && right < left) ? right : left;
}

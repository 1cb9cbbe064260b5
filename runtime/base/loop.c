#include "base/loop.h"

#include <assert.h>

#include "base/arena.h"
#include "base/clock.h"

void loop_add(struct loop *loop, struct event *event, void (*handle)(void *context, short ready),
              void *context)
{
    assert(loop->count < LOOP_EVENTS);
    *event = (struct event){.fd = -1, .wants = POLLIN, .handle = handle, .context = context};
    loop->events[loop->count++] = event;
}

static void dispatch(struct event *event, short ready)
{
    struct arena_block *mark = arena_mark();

    event->handle(event->context, ready);
    arena_release(mark);
}

int loop_turn(struct loop *loop)
{
    struct pollfd watched[LOOP_EVENTS];
    size_t count = loop->count;
    int64_t soonest = 0;

    for (size_t i = 0; i < count; i++) {
        const struct event *event = loop->events[i];

        watched[i] = (struct pollfd){.fd = event->fd, .events = event->wants};
        if (event->due && (!soonest || event->due < soonest))
            soonest = event->due;
    }
    if (poll(watched, count, soonest ? clock_milliseconds_until(soonest) : -1) < 0)
        return errno == EINTR ? 0 : error_errno("poll");

    int64_t now = clock_monotonic();
    for (size_t i = 0; i < count; i++) {
        struct event *event = loop->events[i];

        /* An earlier handler of this turn may have closed the descriptor. */
        if (watched[i].revents && watched[i].fd == event->fd)
            dispatch(event, watched[i].revents);
        if (event->due && event->due <= now) {
            event->due = 0;
            dispatch(event, 0);
        }
    }
    return 0;
}

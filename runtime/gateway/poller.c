#include "gateway/poller.h"

#include "base/error.h"

static int epoll = -1;

int poller_open(void)
{
    epoll = epoll_create1(EPOLL_CLOEXEC);
    return epoll < 0 ? error_errno("make an event loop") : 0;
}

static int control(int operation, struct poller_watch *watch, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.ptr = watch};

    return epoll_ctl(epoll, operation, watch->fd, &event) < 0 ? error_errno("watch a socket") : 0;
}

int poller_add(struct poller_watch *watch, uint32_t events)
{
    return control(EPOLL_CTL_ADD, watch, events);
}

int poller_change(struct poller_watch *watch, uint32_t events)
{
    return control(EPOLL_CTL_MOD, watch, events);
}

void poller_remove(struct poller_watch *watch)
{
    epoll_ctl(epoll, EPOLL_CTL_DEL, watch->fd, NULL);
}

int poller_dispatch(int milliseconds)
{
    struct epoll_event event;
    int count = epoll_wait(epoll, &event, 1, milliseconds);

    if (count < 0)
        return errno == EINTR ? 0 : error_errno("wait for events");
    if (count) {
        struct poller_watch *watch = event.data.ptr;

        watch->ready(watch, event.events);
    }
    return count;
}

#include "gateway/buffers.h"

#include <netinet/tcp.h>

#include <linux/sock_diag.h>

#include "base/clock.h"
#include "base/list.h"
#include "gateway/endpoint.h"

#ifndef SO_BUF_LOCK
#define SO_BUF_LOCK 72
#endif

enum {
    SMALL_BUFFER = 128 * 1024,
    LARGE_BUFFER = 4 * 1024 * 1024,
    BULK_FLOWS = 4,
    /* A flow is a bulk one while it moves this much in a second. */
    BULK_SIZE = 256 * 1024,
    RECEIVE_LOCK = 2,
    SEND_LOCK = 1,
};

static struct bulk {
    const struct flow *flow; /* or NULL */
    int64_t until;
} bulks[BULK_FLOWS];

static int get_option(int fd, int option)
{
    int value = 0;

    getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){sizeof(value)});
    return value;
}

/* The kernel doubles what is asked for, and stops tuning that buffer. */
static void set_buffer(int fd, int option, int size)
{
    endpoint_option(fd, SOL_SOCKET, option, size / 2);
    if (option == SO_RCVBUF)
        endpoint_option(fd, SOL_TCP, TCP_WINDOW_CLAMP, size);
}

/* Before Linux 6.18, net.core.rmem_max and wmem_max allow 416 KiB by default. Then the kernel's
 * tuning takes over again, up to net.ipv4.tcp_rmem or tcp_wmem. */
static void enlarge(int fd, int option, int lock)
{
    set_buffer(fd, option, LARGE_BUFFER);
    if (get_option(fd, option) < LARGE_BUFFER)
        endpoint_option(fd, SOL_SOCKET, SO_BUF_LOCK, get_option(fd, SO_BUF_LOCK) & ~lock);
}

void buffers_limit(int fd)
{
    set_buffer(fd, SO_RCVBUF, SMALL_BUFFER);
    set_buffer(fd, SO_SNDBUF, SMALL_BUFFER);
}

static bool holds_little(int fd, int queue)
{
    uint32_t memory[SK_MEMINFO_VARS];

    return getsockopt(fd, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){sizeof(memory)}) == 0 &&
           memory[queue] <= SMALL_BUFFER;
}

/* A stalled flow keeps its place, since smaller buffers would not free what it holds. */
static bool reclaim(struct bulk *bulk, int64_t now)
{
    const struct flow *flow = bulk->flow;

    if (!flow || now < bulk->until)
        return !flow;
    bulk->until = now + SECOND;
    if (!holds_little(flow->from, SK_MEMINFO_RMEM_ALLOC) ||
        !holds_little(flow->to, SK_MEMINFO_WMEM_QUEUED))
        return false;
    set_buffer(flow->from, SO_RCVBUF, SMALL_BUFFER);
    set_buffer(flow->to, SO_SNDBUF, SMALL_BUFFER);
    return true;
}

static struct bulk *find(const struct flow *flow)
{
    FOR_EACH_IN_ARRAY(bulk, bulks)
        if (bulk->flow == flow)
            return bulk;
    return NULL;
}

void buffers_adapt(struct flow *flow)
{
    if (flow->passed - flow->adapted_at < BULK_SIZE)
        return;
    struct bulk *own = find(flow);
    int64_t now = clock_monotonic();

    flow->adapted_at = flow->passed;
    for (struct bulk *bulk = bulks; !own && bulk < bulks + BULK_FLOWS; bulk++) {
        if (!reclaim(bulk, now))
            continue;
        enlarge(flow->from, SO_RCVBUF, RECEIVE_LOCK);
        enlarge(flow->to, SO_SNDBUF, SEND_LOCK);
        own = bulk;
    }
    if (own)
        *own = (struct bulk){flow, now + SECOND};
}

void buffers_release(const struct flow *flow)
{
    struct bulk *own = find(flow);

    if (own)
        own->flow = NULL;
}

/* One direction of a relayed connection. It has no buffer of its own: bytes stay in the kernel
 * until the other socket takes them, so a slow peer slows its sender and costs us no memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct flow {
    int from, to;
    /* Bytes from position `cleared` on go only once `inspect` has seen them, and it moves `cleared`
     * past them at least. It sees none at the end of the stream. False stops them. */
    bool (*inspect)(struct flow *flow, const uint8_t *bytes, size_t size);
    uint64_t passed, cleared;
    uint64_t adapted_at; /* for buffers.c */
    bool blocked;        /* it waits for room in `to` */
    bool ended;
    /* The flow's own. */
    struct flow_pipe *pipe;
    size_t in_pipe;
};

enum flow_state {
    FLOW_WAITING, /* for an edge on either socket, or it has ended */
    FLOW_BUSY,    /* it has had its turn, and has more to move */
    FLOW_BROKEN,  /* `from` was reset, or the bytes were stopped */
};

int flows_open(void);
/* The end of the stream is passed on as a half-close. */
enum flow_state flow_move(struct flow *flow);
/* Drops what is on its way. */
void flow_end(struct flow *flow);

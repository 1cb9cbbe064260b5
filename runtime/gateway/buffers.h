/* Bounds the kernel memory behind the gateway's sockets, which no limit of the sandbox counts.
 * Every socket has small, fixed buffers. A few flows that carry bulk data get large ones, without
 * which a distant server is slow. */
#pragma once

#include "gateway/flow.h"

/* Call it once the socket is connected: before that it would also lower the window scale. */
void buffers_limit(int fd);
/* Call it after a flow has moved bytes. */
void buffers_adapt(struct flow *flow);
/* Call it before a flow's sockets are closed. */
void buffers_release(const struct flow *flow);

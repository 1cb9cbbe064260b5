/* A process that performs tool calls, one at a time, so that one that blocks or crashes harms no
 * other. It is sent a request's line, and an empty line to cancel it, and answers with one line. */
#pragma once

#include "agent/mcp/lines.h"

struct worker {
    pid_t pid; /* 0 if there is none */
    int socket;
    struct line_reader answers;
};

int worker_start(struct worker *worker);
/* A worker that cannot be reached ends, which is noticed when its socket is read. */
void worker_send(const struct worker *worker, const char *bytes, size_t size);
/* For one that is idle or has died. */
void worker_stop(struct worker *worker);

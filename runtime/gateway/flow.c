#include "gateway/flow.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/list.h"

enum { PIPE_COUNT = 8, PIPE_SIZE = 512 * 1024, COPY_SIZE = 64 * 1024, STEPS_PER_TURN = 16 };

/* Splicing saves two copies but needs a pipe, which a flow borrows only while it holds bytes. With
 * none free, flows copy. */
static struct flow_pipe {
    int ends[2];
    bool borrowed;
} pipes[PIPE_COUNT];

static uint8_t scratch[COPY_SIZE];

int flows_open(void)
{
    FOR_EACH_IN_ARRAY(pipe, pipes) {
        if (pipe2(pipe->ends, O_NONBLOCK | O_CLOEXEC) < 0)
            return error_errno("make a pipe");
        /* A user who is over the quota for pipes keeps small ones, which are only slower. */
        fcntl(pipe->ends[0], F_SETPIPE_SZ, PIPE_SIZE);
    }
    return 0;
}

static void return_pipe(struct flow *flow)
{
    if (flow->pipe)
        flow->pipe->borrowed = false;
    flow->pipe = NULL;
}

void flow_end(struct flow *flow)
{
    while (flow->in_pipe && read(flow->pipe->ends[0], scratch, sizeof(scratch)) > 0)
        continue;
    flow->in_pipe = 0;
    flow->ended = true;
    return_pipe(flow);
}

/* A peer that takes no more may still have sent an answer, so the other flow goes on. */
static enum flow_state note_written(struct flow *flow, ssize_t written)
{
    flow->blocked = written < 0 && errno == EAGAIN;
    if (written > 0) {
        flow->passed += (size_t)written;
        return FLOW_BUSY;
    }
    if (!flow->blocked)
        flow_end(flow);
    return FLOW_WAITING;
}

/* How many more bytes may go without inspection. */
static uint64_t clearance(const struct flow *flow)
{
    return flow->inspect ? flow->cleared - flow->passed : UINT64_MAX;
}

/* Peeks, and takes from the socket only what the other one accepted. */
static enum flow_state copy(struct flow *flow)
{
    ssize_t size = recv(flow->from, scratch, sizeof(scratch), MSG_PEEK);

    if (size < 0)
        return errno == EAGAIN ? FLOW_WAITING : FLOW_BROKEN;
    uint64_t seen = clearance(flow);
    if (seen < (size_t)size + (size == 0) &&
        !flow->inspect(flow, scratch + seen, (size_t)size - seen))
        return FLOW_BROKEN;
    if (size == 0) {
        shutdown(flow->to, SHUT_WR);
        flow_end(flow);
        return FLOW_WAITING;
    }
    ssize_t written = send(flow->to, scratch, (size_t)size, 0);
    if (written > 0 && recv(flow->from, scratch, (size_t)written, MSG_TRUNC) != written)
        return FLOW_BROKEN;
    return note_written(flow, written);
}

static enum flow_state empty_pipe(struct flow *flow)
{
    ssize_t written =
        splice(flow->pipe->ends[0], NULL, flow->to, NULL, flow->in_pipe, SPLICE_F_NONBLOCK);

    if (written > 0)
        flow->in_pipe -= (size_t)written;
    if (!flow->in_pipe)
        return_pipe(flow);
    return note_written(flow, written);
}

static enum flow_state step(struct flow *flow)
{
    struct flow_pipe *pipe = pipes;

    if (flow->in_pipe)
        return empty_pipe(flow);
    while (pipe < pipes + PIPE_COUNT && pipe->borrowed)
        pipe++;
    if (!clearance(flow) || pipe == pipes + PIPE_COUNT)
        return copy(flow);
    ssize_t size = splice(flow->from, NULL, pipe->ends[1], NULL, MIN(clearance(flow), PIPE_SIZE),
                          SPLICE_F_NONBLOCK);
    if (size < 0 && errno != EAGAIN)
        return FLOW_BROKEN;
    /* splice also comes up empty at an urgent byte, which only recv gets past. */
    if (size <= 0)
        return copy(flow);
    pipe->borrowed = true;
    flow->pipe = pipe;
    flow->in_pipe = (size_t)size;
    return empty_pipe(flow);
}

enum flow_state flow_move(struct flow *flow)
{
    enum flow_state state = flow->ended ? FLOW_WAITING : FLOW_BUSY;

    for (int steps = 0; state == FLOW_BUSY && steps < STEPS_PER_TURN; steps++)
        state = step(flow);
    return state;
}

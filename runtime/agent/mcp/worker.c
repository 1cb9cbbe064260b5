#include "agent/mcp/worker.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/mcp/protocol.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/process.h"

static int perform(int socket, const struct line *line, bool cancelled)
{
    struct arena_block *mark = arena_mark();
    const struct message call = protocol_read(line);
    int status = 0;

    if (call.kind == MESSAGE_CALL) {
        const char *answer =
            protocol_result(&call, cancelled ? result_of_error("cancelled")
                                             : tool_perform(call.tool, call.arguments, socket));

        status = fd_write_all(socket, answer, strlen(answer));
    }
    arena_release(mark);
    return status;
}

static _Noreturn void work(int socket)
{
    struct line_reader requests = {.limit = REQUEST_LIMIT};
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    struct line line;

    /* Only the server may hold the client's streams, and the janitor's socket. */
    if (dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ||
        fd_close_others(STDERR_FILENO + 1, &socket, 1) < 0)
        _exit(1);
    while (lines_fill(&requests, socket) > 0)
        while (lines_next(&requests, &line))
            /* Whatever was read together with a request is its cancellation. */
            if (perform(socket, &line, requests.start < requests.end) < 0)
                _exit(0);
    _exit(0);
}

int worker_start(struct worker *worker)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("start a worker");

    OWNED_FD int ours = ends[0], theirs = ends[1];
    pid_t pid = fork();
    if (pid == 0)
        work(theirs);
    if (pid < 0)
        return error_errno("start a worker");
    *worker = (struct worker){pid, fd_take(&ours), {.limit = JSON_SIZE_LIMIT}};
    return 0;
}

void worker_send(const struct worker *worker, const char *bytes, size_t size)
{
    if (fd_write_all(worker->socket, bytes, size) < 0)
        shutdown(worker->socket, SHUT_WR);
}

void worker_stop(struct worker *worker)
{
    fd_close(&worker->socket);
    process_reap(worker->pid, &(int){0});
    lines_free(&worker->answers);
    worker->pid = 0;
}

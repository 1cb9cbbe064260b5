/* The loop that reads the client, hands calls to workers, and alone writes to the client. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "agent/mcp/mcp.h"
#include "agent/mcp/protocol.h"
#include "agent/mcp/session.h"
#include "agent/mcp/settings.h"
#include "agent/mcp/worker.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"

enum { WORKER_LIMIT = 16, CALL_LIMIT = 256, CALL_BYTES_LIMIT = 64 << 20 };
/* Clients send SIGKILL a few seconds after they close our input. */
#define FAREWELL (1500 * MILLISECOND)

/* A string or a number that outlives the arena. */
struct kept_id {
    enum json_kind kind; /* JSON_NULL for none */
    char text[ID_LIMIT + 1];
};

struct call {
    TAILQ_ENTRY(call) link;
    struct kept_id id, progress_token;
    bool stateless, cancelled;
    enum lane lane;
    struct worker *worker; /* NULL while it waits */
    int64_t arrived, reported_seconds;
    size_t size;
    char line[];
};

static TAILQ_HEAD(, call) calls = TAILQ_HEAD_INITIALIZER(calls);
static size_t call_count, call_bytes;
static struct worker workers[WORKER_LIMIT];
static struct call *performing[WORKER_LIMIT];
static int write_error; /* EPIPE if the client has gone */

static struct kept_id keep_id(const struct json *id)
{
    struct kept_id kept = {id ? id->kind : JSON_NULL, ""};

    if (id)
        memcpy(kept.text, id->text, strlen(id->text) + 1);
    return kept;
}

static struct json *id_json(const struct kept_id *kept)
{
    struct json *id = json_new(kept->kind);

    id->text = kept->text;
    return id;
}

/* A client may have made our end of its pipe non-blocking too. */
static void send_bytes(const char *bytes, size_t size)
{
    for (size_t done = 0; done < size && !write_error;) {
        ssize_t written = write(STDOUT_FILENO, bytes + done, size - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, -1);
        else
            write_error = errno;
    }
}

static void send_line(const char *line)
{
    send_bytes(line, strlen(line));
}

static void forget(struct call *call)
{
    if (call->worker)
        performing[call->worker - workers] = NULL;
    TAILQ_REMOVE(&calls, call, link);
    call_count--;
    call_bytes -= call->size;
    free(call);
}

static void fail(struct call *call, const char *why)
{
    const struct message request = {.id = id_json(&call->id), .stateless = call->stateless};

    if (!call->cancelled)
        send_line(protocol_result(&request, result_of_error(why)));
    forget(call);
}

/* The first that is idle, so that calls in a row find the same worker and its link to the cells. */
static struct worker *free_worker(void)
{
    for (size_t i = 0; i < WORKER_LIMIT; i++)
        if (!performing[i])
            return &workers[i];
    return NULL;
}

static void hand_over(struct call *call, struct worker *worker)
{
    if (session_open() < 0 || (!worker->pid && worker_start(worker) < 0)) {
        fail(call, error_message());
        return;
    }
    call->worker = worker;
    performing[worker - workers] = call;
    worker_send(worker, call->line, call->size);
}

static void start_calls(void)
{
    unsigned busy_lanes = 0;

    for (struct call *call = TAILQ_FIRST(&calls), *next; call; call = next) {
        unsigned lane = call->lane == LANE_NONE ? 0 : 1U << call->lane;
        struct worker *worker = call->worker || (busy_lanes & lane) ? NULL : free_worker();

        next = TAILQ_NEXT(call, link);
        busy_lanes |= lane;
        if (worker)
            hand_over(call, worker);
    }
}

static void accept_call(const struct message *message, const struct line *line)
{
    struct call *call = call_count < CALL_LIMIT && call_bytes + line->size < CALL_BYTES_LIMIT
                            ? malloc(sizeof(*call) + line->size + 1)
                            : NULL;

    if (!call) {
        send_line(protocol_result(
            message, result_of_error("too many calls are waiting: let some of them end first")));
        return;
    }
    *call = (struct call){.id = keep_id(message->id),
                          .progress_token = keep_id(message->progress_token),
                          .stateless = message->stateless,
                          .lane = tool_lane(message->tool, message->arguments),
                          .arrived = clock_monotonic(),
                          .size = line->size + 1};
    memcpy(call->line, line->text, call->size);
    TAILQ_INSERT_TAIL(&calls, call, link);
    call_count++;
    call_bytes += call->size;
}

static void cancel(const struct json *id)
{
    struct call *call;

    TAILQ_FOREACH(call, &calls, link)
    if (!call->cancelled && call->id.kind == id->kind && text_equal(call->id.text, id->text))
        break;
    if (call && call->worker) {
        call->cancelled = true;
        worker_send(call->worker, "\n", 1);
    } else if (call) {
        forget(call);
    }
}

/* False at the end of the input. */
static bool read_client(struct line_reader *requests)
{
    ssize_t size = lines_fill(requests, STDIN_FILENO);
    bool open = size > 0 || (size < 0 && errno == EAGAIN);
    struct line line;

    if (!open)
        lines_finish(requests);
    while (lines_next(requests, &line)) {
        struct arena_block *mark = arena_mark();
        const struct message message = protocol_read(&line);

        if (message.kind == MESSAGE_ANSWERED)
            send_line(message.answer);
        else if (message.kind == MESSAGE_CALL)
            accept_call(&message, &line);
        else if (message.kind == MESSAGE_CANCEL)
            cancel(message.id);
        arena_release(mark);
    }
    return open;
}

static void read_worker(struct worker *worker)
{
    struct call *call = performing[worker - workers];
    struct line line;

    if (lines_fill(&worker->answers, worker->socket) <= 0) {
        worker_stop(worker);
        if (call)
            fail(call, "the server's worker died, and the call may have run in part: check, and "
                       "try again");
    } else if (lines_next(&worker->answers, &line) && call) {
        if (!line.text) {
            fail(call, "the result is too large to return");
            return;
        }
        if (!call->cancelled)
            send_bytes(line.text, line.size + 1);
        forget(call);
    }
}

/* Once a second for each call that asked. Returns when the next is due, or `latest`. */
static int64_t report_progress(int64_t latest)
{
    int64_t now = clock_monotonic();
    struct call *call;

    TAILQ_FOREACH(call, &calls, link)
    {
        int64_t seconds = (now - call->arrived) / SECOND;
        int64_t due = call->arrived + (seconds + 1) * SECOND;

        if (call->cancelled || call->progress_token.kind == JSON_NULL)
            continue;
        if (seconds > call->reported_seconds)
            send_line(protocol_progress(id_json(&call->progress_token), seconds));
        call->reported_seconds = seconds;
        latest = due < latest ? due : latest;
    }
    return latest;
}

/* One turn of the loop. `*end` is INT64_MAX until the input has ended. */
static int turn(struct line_reader *requests, int64_t *end)
{
    struct pollfd watched[WORKER_LIMIT + 1];
    int64_t wake = report_progress(*end);

    for (size_t i = 0; i < WORKER_LIMIT; i++)
        watched[i] = (struct pollfd){workers[i].pid ? workers[i].socket : -1, POLLIN, 0};
    watched[WORKER_LIMIT] = (struct pollfd){*end == INT64_MAX ? STDIN_FILENO : -1, POLLIN, 0};
    if (poll(watched, ARRAY_SIZE(watched),
             wake == INT64_MAX ? -1 : clock_milliseconds_until(wake)) < 0)
        return errno == EINTR ? 0 : error_errno("wait for the client");
    for (size_t i = 0; i < WORKER_LIMIT; i++)
        if (watched[i].revents)
            read_worker(&workers[i]);
    if (watched[WORKER_LIMIT].revents && !read_client(requests))
        *end = clock_monotonic() + FAREWELL;
    start_calls();
    return 0;
}

int mcp_main(void)
{
    static struct line_reader requests = {.limit = REQUEST_LIMIT};
    int64_t end = INT64_MAX;
    int status = settings_read();

    while (status == 0 && !write_error &&
           (end == INT64_MAX || (call_count && clock_monotonic() < end))) {
        struct arena_block *mark = arena_mark();

        status = turn(&requests, &end);
        arena_release(mark);
    }
    /* A worker takes the end of its socket for a cancellation. */
    FOR_EACH_IN_ARRAY(worker, workers)
        if (worker->pid)
            fd_close(&worker->socket);
    session_close();
    errno = fd_fault(STDOUT_FILENO, write_error);
    return errno ? error_errno("answer the client") : status;
}

/* Talks to `agentsbx cell-link`: see base/cell_protocol.h. */
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/call.h"
#include "agent/cell/drivers.h"
#include "agent/cell/result.h"
#include "agent/cell/warnings.h"
#include "base/arena.h"
#include "base/cell_protocol.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"

/* A field that was cut has its head, a marker and its tail. */
enum { FRAME_LIMIT = 2 * CELL_FRAME_LIMIT, ATTEMPTS = 5 };

struct exchange {
    struct cell_link *link;
    const struct cell_request *request;
    struct result_builder builder;
    struct buffer unsent, received;
    string_list notices;
    bool end_context, cancelled;
};

static int open_link(struct cell_link *link)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("make a socket");
    OWNED_FD int ours = ends[0];
    OWNED_FD int its = ends[1];

    link->pid = call_spawn(WORDS("cell-link", "--", link->id), (int[]){its, -1, STDERR_FILENO});
    if (link->pid < 0)
        return -1;
    link->socket = fd_take(&ours);
    link->open = true;
    return 0;
}

void cell_link_close(struct cell_link *link)
{
    struct error cause = error_save();

    if (!link->open)
        return;
    /* A process that we forked may hold a copy. */
    shutdown(link->socket, SHUT_RDWR);
    fd_close(&link->socket);
    process_reap(link->pid, &(int){0});
    link->open = false;
    error_restore(&cause);
}

static void queue_request(struct exchange *exchange)
{
    const struct cell_request *request = exchange->request;
    struct json *json = json_new(JSON_OBJECT);
    const char *timeout = request->timeout_text;

    if (request->timeout)
        timeout = arena_printf("%" PRId64 "ms", (request->timeout - 1) / MILLISECOND + 1);
    json_set(json, "language", json_string(cell_language_name(request->language)));
    json_set(json, "context", json_string(request->context ?: "default"));
    json_set(json, "timeout", json_string(timeout));
    json_set(json, "lowerOnly", json_bool(request->lower_only));
    json_set(json, "lossFails", json_bool(request->loss_fails));
    json_set(json, "end", json_bool(exchange->end_context));
    json_set(json, "env", json_strings(request->env));
    json_set(json, "notices", json_strings(exchange->notices));
    json_set(json, "warnings", cell_warnings(request->language, request->code, request->size));

    const char *text = json_format(json, false);
    buffer_free(&exchange->unsent);
    buffer_free(&exchange->received);
    frame_add(&exchange->unsent, CELL_REQUEST, text, strlen(text));
    frame_add(&exchange->unsent, CELL_CODE, request->code, request->size);
    exchange->cancelled = false;
}

/* Waits for bytes from the link. 0 if it has ended without reading the request, as it does when the
 * sandbox ends, sleeps or is rolled back. */
static int receive(struct exchange *exchange, int64_t *tick)
{
    const struct cell_request *request = exchange->request;
    int socket = exchange->link->socket;

    if (buffer_send(&exchange->unsent, socket) < 0 && !exchange->cancelled)
        return 0;
    struct pollfd watched[] = {
        {socket, (short)(POLLIN | (buffer_size(&exchange->unsent) ? POLLOUT : 0)), 0},
        {request->cancel && !exchange->cancelled ? *request->cancel : -1,
         (short)(request->cancel_events ?: POLLIN), 0}};
    if (poll(watched, 2, request->on_tick ? clock_milliseconds_until(*tick) : -1) < 0 &&
        errno != EINTR)
        return error_errno("poll");
    if (request->on_tick && clock_monotonic() >= *tick) {
        request->on_tick(request->callback_context);
        *tick = clock_monotonic() + SECOND;
    }
    if (watched[1].revents) {
        frame_add(&exchange->unsent, CELL_CANCEL, NULL, 0);
        exchange->cancelled = true;
    }

    int received = buffer_receive(&exchange->received, socket);
    if (received < 0 && error_number() == ECONNRESET && !exchange->cancelled)
        return 0;
    return received > 0 ? 1 : error_new("the cell's supervisor has died");
}

/* 1 with the link's last frame, or as from `receive`. */
static int ask(struct exchange *exchange, struct frame *frame)
{
    int64_t tick = clock_monotonic() + SECOND;
    int result = exchange->link->open ? 0 : open_link(exchange->link);

    queue_request(exchange);
    while (result >= 0 && (result = frame_take(&exchange->received, FRAME_LIMIT, frame)) >= 0) {
        if (!result && (result = receive(exchange, &tick)) > 0)
            continue;
        if (result <= 0)
            break;
        if (frame->kind == CELL_RECORD || frame->kind == CELL_ABSENT || frame->kind == CELL_REFUSED)
            return 1;
        result_take(&exchange->builder, frame);
    }
    cell_link_close(exchange->link);
    return result;
}

static int ask_until_answered(struct exchange *exchange, struct json **record)
{
    struct frame frame;

    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        int result = ask(exchange, &frame);

        if (result < 0)
            return -1;
        if (result == 0)
            continue;
        if (frame.kind == CELL_REFUSED)
            return error_new("%s", (char *)arena_copy(frame.bytes, frame.size));
        if (frame.kind == CELL_RECORD && exchange->end_context)
            return 0;
        if (frame.kind == CELL_RECORD)
            return (*record = json_parse(frame.bytes, frame.size, false)) ? 0 : -1;
        if (driver_start(exchange->link->id, exchange->request, &exchange->notices) < 0)
            return -1;
    }
    return error_new("the interpreter ends as soon as it starts: see `agentsbx result --execs %s`",
                     exchange->link->id);
}

static int carry_out(struct exchange exchange, struct cell_result *result)
{
    struct json *record = NULL;

    *result = (struct cell_result){0};
    exchange.builder = (struct result_builder){exchange.request, .result = result};

    int outcome = ask_until_answered(&exchange, &record);
    result_finish(&exchange.builder, record);
    buffer_free(&exchange.unsent);
    buffer_free(&exchange.received);
    return outcome;
}

int cell_run(struct cell_link *link, const struct cell_request *request, struct cell_result *result)
{
    if (request->size > CELL_CODE_LIMIT)
        return error_new(CELL_TOO_LARGE);
    return carry_out((struct exchange){link, .request = request}, result);
}

int cell_end_context(struct cell_link *link, enum cell_language language, const char *context)
{
    const struct cell_request request = {language, .context = context};

    return carry_out((struct exchange){link, &request, .end_context = true},
                     &(struct cell_result){0});
}

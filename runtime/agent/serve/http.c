#include "agent/serve/http.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/serve/frame.h"
#include "base/arena.h"
#include "base/text.h"
#include "policy/units.h"

enum { FRAME_BODY_LIMIT = 1 << 20 };

static int client_left(void)
{
    error_new("the client has gone");
    return error_renumber(EPIPE);
}

static int too_large(const char *what, size_t limit)
{
    error_new("the request's %s is over the limit of %s", what, size_format(limit));
    return error_renumber(EFBIG);
}

static int receive_bytes(int fd, void *bytes, size_t size)
{
    return TEMP_FAILURE_RETRY(recv(fd, bytes, size, MSG_WAITALL)) == (ssize_t)size ? 0
                                                                                   : client_left();
}

/* The head ends with a NUL, so each string in it does. */
static const char *next_string(const char **next, const char *end)
{
    const char *text = *next;

    if (text >= end)
        return NULL;
    *next += strlen(text) + 1;
    return text;
}

static int parse_head(const char *next, size_t size, struct http_request *request)
{
    const char *end = next + size;

    if (end[-1] || !(request->method = next_string(&next, end)) ||
        !(request->path = next_string(&next, end)))
        return error_new("the request is malformed");
    for (const char *name; (name = next_string(&next, end));) {
        struct http_field field = {name + 1, next_string(&next, end)};

        if (field.value && *name == FIELD_HEADER)
            LIST_APPEND(request->headers, field);
        else if (field.value && *name == FIELD_QUERY)
            LIST_APPEND(request->query, field);
        else
            return error_new("the request has a NUL in its query or headers");
    }
    return 0;
}

int http_receive(int fd, struct http_request *request)
{
    struct frame frame;

    *request = (struct http_request){.fd = fd, .body_limit = HTTP_UPLOAD_LIMIT};
    if (receive_bytes(fd, &frame, sizeof(frame)) < 0)
        return -1;
    if (frame.kind != FRAME_REQUEST || !frame.size)
        return error_new("the request is malformed");
    if (frame.size > FRAME_HEAD_LIMIT)
        return too_large("head", FRAME_HEAD_LIMIT);

    char *head = arena_alloc(frame.size);
    return receive_bytes(fd, head, frame.size) < 0 ? -1 : parse_head(head, frame.size, request);
}

const char *http_header(const struct http_request *request, const char *name)
{
    FOR_EACH(field, request->headers)
        if (strcasecmp(field->name, name) == 0)
            return field->value;
    return NULL;
}

const char *http_query(const struct http_request *request, const char *name)
{
    FOR_EACH(field, request->query)
        if (text_equal(field->name, name))
            return field->value;
    return NULL;
}

void http_limit_body(struct http_request *request, size_t limit)
{
    request->body_limit = MIN(request->body_limit, limit);
}

static int next_body_frame(struct http_request *request)
{
    struct frame frame;

    if (!request->body_read &&
        strtoull(http_header(request, "Content-Length") ?: "0", NULL, 10) > request->body_limit)
        return too_large("body", request->body_limit);
    if (receive_bytes(request->fd, &frame, sizeof(frame)) < 0)
        return -1;
    if (frame.kind != FRAME_BODY && frame.kind != FRAME_END)
        return error_new("the request is malformed");
    request->body_ended = frame.kind == FRAME_END;
    request->frame_left = request->body_ended ? 0 : frame.size;
    return 0;
}

ssize_t http_read(struct http_request *request, void *bytes, size_t size)
{
    if (request->answered)
        return error_new("the request has been answered");
    while (!request->frame_left && !request->body_ended)
        if (next_body_frame(request) < 0)
            return -1;
    if (request->body_read + request->frame_left > request->body_limit)
        return too_large("body", request->body_limit);
    size = MIN(size, request->frame_left);
    if (size && receive_bytes(request->fd, bytes, size) < 0)
        return -1;
    request->frame_left -= size;
    request->body_read += size;
    return (ssize_t)size;
}

char *http_read_all(struct http_request *request, size_t *size)
{
    size_t capacity = 4096, have = 0;
    char *body = arena_alloc(capacity + 1);

    http_limit_body(request, HTTP_MESSAGE_LIMIT);
    for (ssize_t got; (got = http_read(request, body + have, capacity - have));) {
        if (got < 0)
            return NULL;
        have += (size_t)got;
        if (have == capacity) {
            capacity *= 4;
            body = memcpy(arena_alloc(capacity + 1), body, have);
        }
    }
    if (size)
        *size = have;
    return body;
}

struct json *http_read_json(struct http_request *request)
{
    size_t size;
    const char *text = http_read_all(request, &size);

    if (!text)
        return NULL;

    struct json *body = size ? json_parse(text, size, false) : json_new(JSON_OBJECT);
    if (body && body->kind == JSON_OBJECT)
        return body;
    if (body)
        error_new("the request's body is %s: send an object", json_kind_name(body->kind));
    else
        error_wrap("the request's body is not JSON");
    return NULL;
}

static int send_bytes(struct http_request *request, struct iovec *pieces, size_t count)
{
    struct msghdr message = {.msg_iov = pieces, .msg_iovlen = count};

    while (message.msg_iovlen) {
        ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(request->fd, &message, MSG_NOSIGNAL));

        if (sent < 0)
            return client_left();
        for (; message.msg_iovlen && (size_t)sent >= message.msg_iov->iov_len; message.msg_iovlen--)
            sent -= (ssize_t)message.msg_iov++->iov_len;
        if (message.msg_iovlen)
            *message.msg_iov = (struct iovec){(char *)message.msg_iov->iov_base + sent,
                                              message.msg_iov->iov_len - (size_t)sent};
    }
    return 0;
}

static int send_frame(struct http_request *request, enum frame_kind kind, const void *bytes,
                      size_t size)
{
    struct frame frame = {kind, (uint32_t)size};
    struct iovec pieces[] = {{&frame, sizeof(frame)}, {(void *)bytes, size}};

    return send_bytes(request, pieces, ARRAY_SIZE(pieces));
}

void http_add_header(struct http_request *request, const char *name, const char *value)
{
    LIST_APPEND(request->response_headers, (struct http_field){name, value});
}

int http_begin(struct http_request *request, int status, const char *type, int64_t size)
{
    struct answer_head answer = {status, size};
    size_t length = sizeof(answer);

    if (request->answered)
        return error_new("the request has been answered");
    request->answered = true;
    if (type)
        http_add_header(request, "Content-Type", type);
    FOR_EACH(field, request->response_headers)
        length += strlen(field->name) + strlen(field->value) + 2;

    char *head = arena_alloc(length), *next = mempcpy(head, &answer, sizeof(answer));
    FOR_EACH(field, request->response_headers)
        next = stpcpy(stpcpy(next, field->name) + 1, field->value) + 1;
    return send_frame(request, FRAME_ANSWER, head, length);
}

int http_write(struct http_request *request, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += FRAME_BODY_LIMIT)
        if (send_frame(request, FRAME_BODY, (const char *)bytes + at,
                       MIN(size - at, (size_t)FRAME_BODY_LIMIT)) < 0)
            return -1;
    return 0;
}

int http_end(struct http_request *request)
{
    /* The parser closes the socket as soon as it has all of a body whose size it knows. */
    send_frame(request, FRAME_END, "", 0);
    return 0;
}

int http_respond(struct http_request *request, int status, const char *type, const void *body,
                 size_t size)
{
    return http_begin(request, status, type, (int64_t)size) < 0 ? -1
                                                                : http_write(request, body, size);
}

int http_respond_json(struct http_request *request, int status, const struct json *body)
{
    const char *text = json_format(body, false);

    return http_respond(request, status, "application/json", text, strlen(text));
}

int http_refuse(struct http_request *request, int status, const char *format, ...)
{
    struct json *body = json_new(JSON_OBJECT);
    struct error refusal = {0};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(refusal.message, sizeof(refusal.message), format, arguments);
    va_end(arguments);
    json_set(body, "code", json_int(status));
    json_set(body, "message", json_string(text_printable(refusal.message)));
    http_respond_json(request, status, body);
    error_restore(&refusal);
    return -1;
}

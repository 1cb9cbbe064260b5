#include "agent/serve/envd/rpc.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/envelope.h"
#include "base/arena.h"
#include "base/base64.h"
#include "base/clock.h"
#include "base/text.h"

#define UNARY_TYPE "application/json"
#define STREAM_TYPE "application/connect+json"
#define TIMEOUT_LIMIT UINT64_C(9999999999) /* the protocol allows ten digits */

enum { FRAME_MESSAGE = 0, FRAME_END = 2, KEEPALIVE_SECONDS = 50 };

static const struct code {
    const char *name;
    int status;
    int numbers[6];
} codes[] = {
    {"invalid_argument", 400, {EINVAL, EISDIR, ENOTDIR, ENAMETOOLONG, ELOOP, ENOTEMPTY}},
    {"failed_precondition", 400, {EBADF, EBUSY}},
    {"unauthenticated", 401, {ENOKEY}},
    {"permission_denied", 403, {EACCES, EPERM, EROFS}},
    {"not_found", 404, {ENOENT}},
    {"already_exists", 409, {EEXIST}},
    {"resource_exhausted", 429, {EFBIG}},
    {"unimplemented", 501, {ENOSYS}},
    {"deadline_exceeded", 504, {ETIMEDOUT}},
};

static const struct code *error_code(void)
{
    static const struct code internal = {"internal", .status = 500};

    FOR_EACH_IN_ARRAY(code, codes)
        FOR_EACH_IN_ARRAY(number, code->numbers)
            if (*number && *number == error_number())
                return code;
    return &internal;
}

static struct json *error_json(void)
{
    struct json *error = message_with("code", json_string(error_code()->name));

    json_set(error, "message", json_string(arena_strdup(error_message())));
    return error;
}

static struct json *decode(const char *body, size_t size, bool framed)
{
    struct envelope frame = {FRAME_MESSAGE, body, size};

    if (framed && envelope_unpack(body, size, &frame) < 0)
        return NULL;
    if (frame.kind != FRAME_MESSAGE) {
        error_new("the frame has the flags %d: send one message, uncompressed", frame.kind);
        return NULL;
    }

    struct json *message =
        frame.size ? json_parse(frame.bytes, frame.size, false) : json_new(JSON_OBJECT);
    if (!message || message->kind == JSON_OBJECT)
        return message;
    error_new("it is %s, not an object", json_kind_name(message->kind));
    return NULL;
}

struct json *rpc_decode(const char *body, size_t size, bool framed)
{
    struct json *message = decode(body, size, framed);

    if (!message) {
        error_wrap("malformed message");
        error_renumber(EINVAL);
    }
    return message;
}

const char *rpc_decode_user(const char *authorization)
{
    const char *encoded = text_after(authorization, "Basic ");
    size_t size;
    const char *pair = encoded ? base64_decode(encoded, &size) : NULL;

    if (pair && strchr(pair, ':'))
        return arena_copy(pair, strcspn(pair, ":"));
    error_as(ENOKEY, "Authorization must be Basic, with the user's name and a colon");
    return NULL;
}

static int read_number(const struct rpc *rpc, const char *header, uint64_t max, uint64_t *number)
{
    const char *text = http_header(rpc->request, header);

    if (text && text_to_uint(text, max, number) < 0)
        return error_as(EINVAL, "%s must be a whole number up to %" PRIu64, header, max);
    return 0;
}

static int read_request(struct rpc *rpc, bool framed)
{
    const char *authorization = http_header(rpc->request, "Authorization");
    const char *encoding = http_header(rpc->request, "Content-Encoding");
    uint64_t timeout = 0, interval = 0;
    size_t size;

    if (encoding && strcasecmp(encoding, "identity") != 0)
        return error_as(ENOSYS, "compressed messages are not served: send it as it is");
    if (read_number(rpc, "Connect-Timeout-Ms", TIMEOUT_LIMIT, &timeout) < 0 ||
        read_number(rpc, "Keepalive-Ping-Interval", INT32_MAX / 1000, &interval) < 0)
        return -1;
    rpc->timeout = (int64_t)timeout * MILLISECOND;
    rpc->deadline = timeout ? clock_monotonic() + rpc->timeout : 0;
    rpc->keepalive_interval = (int64_t)(interval ?: KEEPALIVE_SECONDS) * SECOND;
    /* The SDKs also send their account's token here, as Bearer. */
    if (authorization && !text_after(authorization, "Bearer ") &&
        !(rpc->user = rpc_decode_user(authorization)))
        return -1;

    const char *body = http_read_all(rpc->request, &size);
    return body && (rpc->message = rpc_decode(body, size, framed)) ? 0 : -1;
}

static int send_frame(struct rpc *rpc, uint8_t flags, const struct json *message)
{
    struct arena_block *mark = arena_mark();
    const char *text = json_format(message, false);
    size_t size = strlen(text);
    int result = rpc->request->answered ? 0 : http_begin(rpc->request, 200, STREAM_TYPE, -1);

    if (result == 0)
        result = http_write(rpc->request, envelope_pack(flags, text, size), ENVELOPE_HEADER + size);
    arena_release(mark);
    return result;
}

int rpc_send(struct rpc *rpc, const struct json *message)
{
    return send_frame(rpc, FRAME_MESSAGE, message);
}

int rpc_await(struct rpc *rpc, int fd, short events)
{
    struct pollfd watched[] = {{fd, events, 0}, {rpc->request->fd, POLLRDHUP, 0}};

    for (;;) {
        int64_t now = clock_monotonic();
        int64_t due = MIN(now + rpc->keepalive_interval, rpc->deadline ?: INT64_MAX);

        if (due <= now)
            return error_as(ETIMEDOUT, "the call's timeout of %" PRId64 " ms has passed",
                            rpc->timeout / MILLISECOND);
        if (TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), clock_milliseconds_until(due))) <
            0)
            return error_errno("wait for the sandbox");
        if (watched[1].revents)
            return error_as(ECONNRESET, "the client has gone");
        if (watched[0].revents)
            return 0;
        if (rpc->keepalive && due != rpc->deadline && rpc_send(rpc, rpc->keepalive) < 0)
            return -1;
    }
}

static int serve_stream(struct rpc *rpc, const struct rpc_method *method)
{
    bool failed = read_request(rpc, true) < 0 || method->stream(rpc) < 0;

    if (failed && error_number() == ECONNRESET && rpc->request->answered)
        return 0;

    struct json *end = failed ? message_with("error", error_json()) : json_new(JSON_OBJECT);
    return send_frame(rpc, FRAME_END, end) < 0 ? -1 : http_end(rpc->request);
}

int rpc_serve(struct http_request *request, const struct lease *lease,
              const struct rpc_method *method)
{
    const char *wanted = method->stream ? STREAM_TYPE : UNARY_TYPE;
    const char *type = http_header(request, "Content-Type") ?: "";
    struct rpc rpc = {request, .lease = lease};
    struct json *reply = json_new(JSON_OBJECT);

    if (strcasecmp(text_trim(arena_copy(type, strcspn(type, ";"))), wanted) != 0)
        return http_refuse(request, 415, "%s takes the Content-Type %s", method->path, wanted);
    if (method->stream)
        return serve_stream(&rpc, method);
    if (read_request(&rpc, false) < 0 || method->unary(&rpc, reply) < 0)
        return http_respond_json(request, error_code()->status, error_json());
    return http_respond_json(request, 200, reply);
}

#include "agent/serve/parser.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/serve/frame.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/library.h"
#include "base/list.h"
#include "linux/confine.h"

enum {
    BUFFER_SIZE = 64 << 10,
    CONNECTION_MEMORY = 256 << 10,
    /* How much of a refused request's body is read, so that its connection can be used again. */
    DISCARD_LIMIT = 1 << 20,
};
/* For a request's whole head, and between the pieces of its body. */
#define CLIENT_PATIENCE (60 * SECOND)
#define LINGER_TIME (2 * SECOND)

/* Loaded on demand: it brings GnuTLS, which `cell` and `mcp` should not wait for. */
static LAZY(MHD_start_daemon);
static LAZY(MHD_add_connection);
static LAZY(MHD_get_fdset2);
static LAZY(MHD_get_timeout);
static LAZY(MHD_run_from_select);
static LAZY(MHD_get_connection_values_n);
static LAZY(MHD_lookup_connection_value);
static LAZY(MHD_create_response_from_buffer);
static LAZY(MHD_create_response_from_callback);
static LAZY(MHD_add_response_header);
static LAZY(MHD_queue_response);
static LAZY(MHD_destroy_response);
static LAZY(MHD_get_reason_phrase_for);

int parser_load_library(void)
{
    static const struct library_symbol symbols[] = {
        LAZY_SYMBOL(MHD_start_daemon),
        LAZY_SYMBOL(MHD_add_connection),
        LAZY_SYMBOL(MHD_get_fdset2),
        LAZY_SYMBOL(MHD_get_timeout),
        LAZY_SYMBOL(MHD_run_from_select),
        LAZY_SYMBOL(MHD_get_connection_values_n),
        LAZY_SYMBOL(MHD_lookup_connection_value),
        LAZY_SYMBOL(MHD_create_response_from_buffer),
        LAZY_SYMBOL(MHD_create_response_from_callback),
        LAZY_SYMBOL(MHD_add_response_header),
        LAZY_SYMBOL(MHD_queue_response),
        LAZY_SYMBOL(MHD_destroy_response),
        LAZY_SYMBOL(MHD_get_reason_phrase_for),
    };

    return library_load("libmicrohttpd.so.12", "libmicrohttpd12", symbols, ARRAY_SIZE(symbols));
}

static struct {
    int client, calls;
    int64_t deadline; /* for the client's next bytes */
    bool closed;
} connection;

static struct exchange {
    int route; /* the socket of the request under way, or -1 */
    bool answering;
    uint64_t declared, discarded; /* bytes of the request's body */
    size_t head_size, frame_left;
} exchange = {.route = -1};

/* One byte more than a route takes, so that the route is the one to refuse a longer head. */
static char head[FRAME_HEAD_LIMIT + 1];
static char small_body[BUFFER_SIZE];

/* The route sees its socket hang up. */
static _Noreturn void hang_up(void)
{
    _exit(0);
}

/* Returns the route's events. libmicrohttpd would not notice a client that leaves meanwhile. */
static int await_route(short events)
{
    struct pollfd watched[] = {{exchange.route, events, 0}, {connection.client, POLLRDHUP, 0}};

    if (TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), -1)) < 0 || !watched[0].revents)
        hang_up();
    return watched[0].revents;
}

/* False once the route has begun its answer, after which it reads no more. */
static bool send_bytes(const void *bytes, size_t size)
{
    for (const char *next = bytes, *end = next + size; next < end;) {
        ssize_t sent = send(exchange.route, next, (size_t)(end - next), MSG_DONTWAIT);

        if (sent >= 0)
            next += sent;
        else if (errno != EAGAIN && errno != EPIPE && errno != ECONNRESET)
            hang_up();
        else if (errno != EAGAIN || await_route(POLLIN | POLLOUT) != POLLOUT)
            return false;
    }
    return true;
}

static bool send_frame(enum frame_kind kind, const void *bytes, size_t size)
{
    struct frame frame = {kind, (uint32_t)size};

    return send_bytes(&frame, sizeof(frame)) && send_bytes(bytes, size);
}

static bool receive_bytes(void *bytes, size_t size)
{
    for (char *next = bytes, *end = next + size; next < end;) {
        ssize_t got = recv(exchange.route, next, (size_t)(end - next), MSG_DONTWAIT);

        if (got > 0)
            next += got;
        else if (got < 0 && errno == EAGAIN)
            await_route(POLLIN);
        else
            return false;
    }
    return true;
}

static void add_to_head(const char *bytes, size_t size)
{
    size = MIN(size, sizeof(head) - exchange.head_size);
    memcpy(head + exchange.head_size, bytes, size);
    exchange.head_size += size;
}

static void add_string(const char *text)
{
    add_to_head(text, strlen(text) + 1);
}

static enum MHD_Result add_field(void *unused, enum MHD_ValueKind kind, const char *name,
                                 size_t name_size, const char *value, size_t value_size)
{
    char mark = kind == MHD_HEADER_KIND ? FIELD_HEADER : FIELD_QUERY;

    (void)unused;
    value = value ?: "";
    if (strlen(name) != name_size || strlen(value) != value_size)
        mark = FIELD_WITH_NUL;
    add_to_head(&mark, 1);
    add_string(name);
    add_string(value);
    return MHD_YES;
}

static void begin_exchange(struct MHD_Connection *http, const char *method, const char *path)
{
    const char *length = lazy_MHD_lookup_connection_value(http, MHD_HEADER_KIND, "Content-Length");
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 ||
        fd_send(connection.calls, "", 1, &pair[1], 1) < 0)
        hang_up();
    close(pair[1]);
    exchange = (struct exchange){pair[0], .declared = strtoull(length ?: "0", NULL, 10)};
    add_string(method);
    add_string(path);
    lazy_MHD_get_connection_values_n(http, MHD_HEADER_KIND | MHD_GET_ARGUMENT_KIND, add_field,
                                     NULL);
    exchange.answering = !send_frame(FRAME_REQUEST, head, exchange.head_size);
}

static void end_exchange(void *unused, struct MHD_Connection *http, void **state,
                         enum MHD_RequestTerminationCode why)
{
    (void)unused, (void)http, (void)state, (void)why;
    fd_close(&exchange.route);
    connection.deadline = clock_monotonic() + CLIENT_PATIENCE;
}

static ssize_t read_answer_body(void *unused, uint64_t position, char *bytes, size_t size)
{
    (void)unused, (void)position;
    while (!exchange.frame_left) {
        struct frame frame;

        if (!receive_bytes(&frame, sizeof(frame)))
            return MHD_CONTENT_READER_END_WITH_ERROR;
        if (frame.kind == FRAME_END)
            return MHD_CONTENT_READER_END_OF_STREAM;
        exchange.frame_left = frame.size;
    }
    size = MIN(size, exchange.frame_left);
    exchange.frame_left -= size;
    return receive_bytes(bytes, size) ? (ssize_t)size : MHD_CONTENT_READER_END_WITH_ERROR;
}

static bool is_small(const struct answer_head *answer)
{
    return answer->size >= 0 && answer->size <= BUFFER_SIZE;
}

/* Leaves the headers in `head`, and a small body in `small_body`. */
static struct answer_head receive_answer(void)
{
    struct answer_head answer;
    struct frame frame;

    if (!receive_bytes(&frame, sizeof(frame)) || frame.size - sizeof(answer) > sizeof(head) ||
        !receive_bytes(&answer, sizeof(answer)) ||
        !receive_bytes(head, exchange.head_size = frame.size - sizeof(answer)))
        hang_up();
    for (ssize_t have = 0, got; is_small(&answer) && have < answer.size; have += got)
        if ((got = read_answer_body(NULL, 0, small_body + have, (size_t)(answer.size - have))) < 0)
            hang_up();
    return answer;
}

static enum MHD_Result queue_answer(struct MHD_Connection *http)
{
    struct answer_head answer = receive_answer();
    struct MHD_Response *response =
        is_small(&answer) ? lazy_MHD_create_response_from_buffer((size_t)answer.size, small_body,
                                                                 MHD_RESPMEM_PERSISTENT)
                          : lazy_MHD_create_response_from_callback(
                                answer.size < 0 ? MHD_SIZE_UNKNOWN : (uint64_t)answer.size,
                                BUFFER_SIZE, read_answer_body, NULL, NULL);

    if (!response)
        return MHD_NO;
    for (const char *name = head, *value; name < head + exchange.head_size;
         name = value + strlen(value) + 1) {
        value = name + strlen(name) + 1;
        lazy_MHD_add_response_header(response, name, value);
    }
    enum MHD_Result result = lazy_MHD_queue_response(http, (unsigned)answer.status, response);
    lazy_MHD_destroy_response(response);
    return result;
}

/* Closing with unread bytes resets the connection, and the client could lose the answer. */
static _Noreturn void linger(void)
{
    int64_t until = clock_monotonic() + LINGER_TIME;

    shutdown(connection.client, SHUT_WR);
    while (clock_monotonic() < until &&
           fd_wait_readable(connection.client, clock_milliseconds_until(until)) > 0 &&
           recv(connection.client, small_body, sizeof(small_body), 0) > 0)
        ;
    hang_up();
}

/* libmicrohttpd takes no answer in the middle of an upload, and this one may never end. */
static _Noreturn void refuse_upload(void)
{
    struct answer_head answer = receive_answer();
    size_t size = is_small(&answer) ? (size_t)answer.size : 0;
    int length =
        snprintf(head, sizeof(head),
                 "HTTP/1.1 %d %s\r\nContent-Type: application/json\r\n"
                 "Content-Length: %zu\r\nConnection: close\r\n\r\n",
                 (int)answer.status, lazy_MHD_get_reason_phrase_for((unsigned)answer.status), size);

    send(connection.client, head, (size_t)length, MSG_MORE);
    send(connection.client, small_body, size, 0);
    linger();
}

static enum MHD_Result on_request(void *unused, struct MHD_Connection *http, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **state)
{
    (void)unused, (void)version;
    if (!*state) {
        *state = &exchange;
        begin_exchange(http, method, path);
    } else if (*upload_size) {
        exchange.answering = exchange.answering || !send_frame(FRAME_BODY, upload, *upload_size);
        exchange.discarded += exchange.answering ? *upload_size : 0;
        if (exchange.discarded > DISCARD_LIMIT)
            refuse_upload();
        *upload_size = 0;
    } else {
        if (!exchange.answering)
            send_frame(FRAME_END, "", 0);
        exchange.declared = 0;
        return queue_answer(http);
    }
    connection.deadline = clock_monotonic() + CLIENT_PATIENCE;
    return MHD_YES;
}

static void on_connection(void *unused, struct MHD_Connection *http, void **state,
                          enum MHD_ConnectionNotificationCode event)
{
    (void)unused, (void)http, (void)state;
    connection.closed = event == MHD_CONNECTION_NOTIFY_CLOSED;
}

/* Waits for what the library waits for on `socket`, and lets it work. */
static void step(struct MHD_Daemon *daemon, int socket)
{
    fd_set readable = {0}, writable = {0}, failed = {0};
    MHD_UNSIGNED_LONG_LONG wait;

    if (lazy_MHD_get_fdset2(daemon, &readable, &writable, &failed, NULL, FD_SETSIZE) != MHD_YES)
        hang_up();
    bool writing = FD_ISSET(socket, &writable);
    bool has_work = lazy_MHD_get_timeout(daemon, &wait) == MHD_YES && !wait;
    struct pollfd watched[] = {
        {connection.client, writing ? POLLOUT : POLLIN, 0},
        {exchange.declared > DISCARD_LIMIT ? exchange.route : -1, POLLIN, 0},
    };
    int patience = writing ? -1 : clock_milliseconds_until(connection.deadline);

    if (TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), has_work ? 0 : patience)) <= 0 &&
        !has_work)
        hang_up();
    if (watched[1].revents)
        refuse_upload();
    FD_ZERO(&failed);
    if (writing || !watched[0].revents)
        FD_ZERO(&readable);
    if (lazy_MHD_run_from_select(daemon, &readable, &writable, &failed) != MHD_YES)
        hang_up();
}

/* A datagram socket could send to any address, so socketpair makes only streams. */
static const struct confine_call allowed_calls[] = {
    CONFINE_ANY(recvfrom),
    CONFINE_ANY(sendto),
    CONFINE_ANY(sendmsg),
    CONFINE_ANY(poll),
    CONFINE_ANY(ppoll),
    CONFINE_ANY(shutdown),
    CONFINE_ANY(close),
    {SCMP_SYS(setsockopt), {1, SCMP_CMP_EQ, IPPROTO_TCP, 0}},
    {SCMP_SYS(socketpair), {1, SCMP_CMP_EQ, SOCK_STREAM | SOCK_CLOEXEC, 0}},
};

int parser_run(int client, int calls)
{
    struct sockaddr_in unused_peer = {.sin_family = AF_INET};
    /* The library closes its own descriptor, and `linger` still needs one. */
    int socket = dup(client), on = 1;
    struct MHD_Daemon *daemon = lazy_MHD_start_daemon(
        MHD_USE_NO_LISTEN_SOCKET | MHD_USE_SUPPRESS_DATE_NO_CLOCK, 0, NULL, NULL, on_request, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, end_exchange, NULL, MHD_OPTION_NOTIFY_CONNECTION,
        on_connection, NULL, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
        MHD_OPTION_END);

    connection.client = client;
    connection.calls = calls;
    connection.deadline = clock_monotonic() + CLIENT_PATIENCE;
    if (socket < 0 || !daemon ||
        setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) < 0 ||
        lazy_MHD_add_connection(daemon, socket, (struct sockaddr *)&unused_peer,
                                sizeof(unused_peer)) != MHD_YES)
        return error_errno("start libmicrohttpd");
    if (confine_process(allowed_calls, ARRAY_SIZE(allowed_calls)) < 0)
        return error_wrap("confine the HTTP parser");
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
    while (!connection.closed)
        step(daemon, socket);
    linger();
}

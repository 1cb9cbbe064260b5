/* The Connect protocol, with JSON: unary calls, and calls that the server answers with a stream. A
 * handler that fails chooses the error's code by its errno, as rpc.c lists them. */
#pragma once

#include "agent/serve/envd/message.h"
#include "agent/serve/http.h"
#include "agent/serve/lease.h"

struct rpc {
    struct http_request *request;
    const struct lease *lease;
    const struct json *message;
    const char *user; /* of the Authorization header, or NULL */
    int64_t timeout;  /* Connect-Timeout-Ms in nanoseconds, or 0 */
    int64_t deadline;
    /* What a stream sends when it has been quiet for a while, once the handler has set it. */
    const struct json *keepalive;
    int64_t keepalive_interval;
};

struct rpc_method {
    const char *path;
    int (*unary)(struct rpc *rpc, struct json *reply);
    /* After ECONNRESET the stream is left broken, as when a sandbox of E2B's dies. */
    int (*stream)(struct rpc *rpc);
};

int rpc_serve(struct http_request *request, const struct lease *lease,
              const struct rpc_method *method);

/* One message of a stream. */
int rpc_send(struct rpc *rpc, const struct json *message);
/* Waits for poll events. Fails at the call's deadline, and once the client has gone. */
int rpc_await(struct rpc *rpc, int fd, short events);

/* The message in a request's body, which has a NUL after it. NULL on error. */
struct json *rpc_decode(const char *body, size_t size, bool framed);
/* The name in "Basic BASE64(name:)". NULL on error. */
const char *rpc_decode_user(const char *authorization);

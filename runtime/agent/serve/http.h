/* One HTTP request, as a route sees it. Each has a forked process of its own that exits when the
 * route returns, so a route may block. The HTTP itself is parsed elsewhere (parser.h). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"
#include "oci/json.h"

enum { HTTP_MESSAGE_LIMIT = 8 << 20, HTTP_UPLOAD_LIMIT = 1 << 30 };

struct http_field {
    const char *name, *value;
};
typedef LIST(struct http_field) http_fields;

struct http_request {
    const char *method;
    const char *path;  /* decoded, without the query */
    http_fields query; /* decoded */
    http_fields headers;
    /* To poll with no events, or POLLRDHUP: it reports POLLHUP once the client has gone. */
    int fd;
    bool answered; /* the status has been sent */

    /* The rest belongs to http.c. */
    http_fields response_headers;
    size_t body_limit, body_read, frame_left;
    bool body_ended;
};

/* NULL if absent. A header's name has no case. */
const char *http_header(const struct http_request *request, const char *name);
const char *http_query(const struct http_request *request, const char *name);

/* Lowers the limit on this request's body. */
void http_limit_body(struct http_request *request, size_t limit);
/* The next bytes of the body, 0 at its end, or -1: EFBIG past HTTP_UPLOAD_LIMIT,
 * EPIPE if the client left first. The body cannot be read once the answer has begun. */
ssize_t http_read(struct http_request *request, void *bytes, size_t size);
/* The whole body in the arena with a NUL after it, or NULL: EFBIG past HTTP_MESSAGE_LIMIT. */
char *http_read_all(struct http_request *request, size_t *size);
/* The body as a JSON object, or NULL. An empty body is {}. */
struct json *http_read_json(struct http_request *request);

/* Adds a header to the answer, before it begins. */
void http_add_header(struct http_request *request, const char *name, const char *value);
/* A whole answer. `type` may be NULL where there is no body. */
int http_respond(struct http_request *request, int status, const char *type, const void *body,
                 size_t size);
int http_respond_json(struct http_request *request, int status, const struct json *body);
/* Answers {"code": status, "message": ...}, and returns -1. */
int http_refuse(struct http_request *request, int status, const char *format, ...) PRINTF_LIKE(3);

/* A streamed answer. `size` is -1 if unknown: then each write reaches the client at once. A write
 * fails with EPIPE once the client has gone. Without http_end, the client sees a broken stream. */
int http_begin(struct http_request *request, int status, const char *type, int64_t size);
int http_write(struct http_request *request, const void *bytes, size_t size);
int http_end(struct http_request *request);

/* For the dispatcher: takes the request that a parser sends on `fd`. */
int http_receive(int fd, struct http_request *request);

/* The heads of HTTP/1.1 messages, read strictly (RFC 9112): what two parsers could read in two
 * ways is an error. No error quotes its input, which may hold a value. */
#pragma once

#include "oci/schema.h"
#include "proxy/bytes.h"

enum { HTTP_HEAD_LIMIT = 64 * 1024 };

/* These gather input until it is whole, and then return 1: a line, or lines up to an empty one. */
int http_gather_line(struct bytes *gathered, struct input *input);
int http_gather_block(struct bytes *gathered, struct input *input);

/* Arena memory. */
struct http_head {
    const char *method, *target; /* of a request */
    unsigned status;             /* of a response */
    bool is_old;                 /* HTTP/1.0 */
    string_map fields;
    bool chunked;
    optional_uint length;
};

/* Each takes a gathered block. Trailers have only fields. */
int http_parse_request(const char *block, struct http_head *head);
int http_parse_response(const char *block, struct http_head *head);
int http_parse_trailers(const char *block);

/* The values of all fields of that name, and the same split at commas, in lower case. */
string_list http_values(const struct http_head *head, const char *name);
string_list http_words(const struct http_head *head, const char *name);
/* Whether the field says where a message ends or goes. */
bool http_is_framing(const char *name);

/* The server that a client asks for in its first bytes: TLS's server name, or the Host of HTTP's
 * first request. Pure functions of bytes.
 *
 * The verdict is UNFINISHED only while no server could act on the bytes, so those may be passed on
 * at once and no protocol is ever held up. */
#pragma once

#include "gateway/endpoint.h"

/* A greeting that is unfinished at this size is unreadable. */
enum { GREETING_LIMIT = 32 * 1024 };

enum greeting {
    GREETING_UNFINISHED,
    GREETING_NAMELESS,   /* another protocol, or one that names no server */
    GREETING_NAMED,      /* `name` is printable ASCII, and otherwise as the client sent it */
    GREETING_UNREADABLE, /* a server might find a name in it that we don't */
};

/* `ended` says that the client will send no more. */
enum greeting greeting_read(const uint8_t *bytes, size_t size, bool ended,
                            char name[HOST_NAME_SIZE]);

/* Its parts. */
enum greeting greeting_read_tls(const uint8_t *bytes, size_t size, char name[HOST_NAME_SIZE]);
enum greeting greeting_read_http(const uint8_t *bytes, size_t size, bool ended,
                                 char name[HOST_NAME_SIZE]);
/* False if the bytes are too many, or not all printable. */
bool greeting_copy_name(const void *bytes, size_t size, char name[HOST_NAME_SIZE]);

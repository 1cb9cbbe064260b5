/* The server that a client asks for in its first bytes: TLS's server name, or the Host of HTTP's
 * first request. Pure functions of bytes.
 *
 * The verdict is UNFINISHED only while no server could act on the bytes, so those may be passed on
 * at once and no protocol is ever held up. */
#pragma once

#include "gateway/endpoint.h"

/* A greeting that is unfinished at this size is unreadable. */
enum { SERVER_NAME_LIMIT = 32 * 1024 };

enum server_name {
    SERVER_NAME_UNFINISHED,
    SERVER_NAME_ABSENT,     /* another protocol, or one that names no server */
    SERVER_NAME_FOUND,      /* `name` is printable ASCII, and otherwise as the client sent it */
    SERVER_NAME_UNREADABLE, /* a server might find a name in it that we don't */
};

/* `ended` says that the client will send no more. */
enum server_name server_name_read(const uint8_t *bytes, size_t size, bool ended,
                                  char name[HOST_NAME_SIZE]);

/* Its parts. */
enum server_name server_name_read_tls(const uint8_t *bytes, size_t size, char name[HOST_NAME_SIZE]);
enum server_name server_name_read_http(const uint8_t *bytes, size_t size, bool ended,
                                       char name[HOST_NAME_SIZE]);
/* False if the bytes are too many, or not all printable. */
bool server_name_copy(const void *bytes, size_t size, char name[HOST_NAME_SIZE]);

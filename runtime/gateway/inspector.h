/* Finds every server that a client names on a connection: TLS's server name, the Host or
 * :authority of each HTTP request, and the target of a CONNECT or an absolute URI, which a proxy
 * would dial. It only computes.
 *
 * A name is judged before the byte that completes it may pass, so no byte is held back and no
 * protocol is delayed. Once the bytes are neither HTTP nor TLS, all the rest pass. */
#pragma once

#include "gateway/endpoint.h"

/* The longest ClientHello or HTTP/2 header block, and how much of an HTTP/1 line is kept. */
enum { INSPECTOR_LIMIT = 32 * 1024, HPACK_ENTRIES = 2048 };

enum inspection {
    INSPECTION_PASSED,
    INSPECTION_REFUSED_NAME,
    INSPECTION_REFUSED_TARGET,
    INSPECTION_UNREADABLE, /* a server might find a name in it that we don't */
};

/* From tight to loose. */
enum host_access {
    HOST_REFUSED,
    HOST_BY_NAME,    /* so only allowed names may be asked of it */
    HOST_BY_ADDRESS, /* so any name may */
};

struct inspector {
    enum host_access (*judge)(const char *host, uint16_t port);
    /* The connection's, or those of the last target. */
    uint16_t port;
    bool any_name;
    /* The host that was judged last: printable ASCII, and otherwise as the client sent it. */
    char host[HOST_NAME_SIZE];
    bool many_hosts; /* another host or port was judged before that one */
    /* How many bytes after those fed may pass unseen. The caller may take them and zero this. */
    uint64_t skip;

    /* The readers' own. */
    enum { READING_START, READING_TLS, READING_HTTP1, READING_HTTP2 } reading;
    size_t size; /* of what is in `buffer` */
    struct http1_state {
        enum { AT_METHOD, AT_TARGET, AT_HEADER, AT_CHUNK_SIZE, AT_CHUNK_END, AT_TRAILER } at;
        uint64_t length;
        bool has_length, chunked, connect, after_judged_header;
        struct http1_line {
            unsigned version_matched;
            bool after_return, has_stray_byte, odd_method, cut;
        } line;
    } http1;
    struct http2_state {
        uint8_t frame[9];
        size_t preface_size, frame_size, frame_start;
        uint64_t inserted;
    } http2;
    /* Last, and never cleared, so that pages which no bytes reach are never touched. */
    uint8_t hpack_kinds[HPACK_ENTRIES];
    uint8_t buffer[INSPECTOR_LIMIT];
};

#define SKIP_ALL (UINT64_MAX / 2)

void inspector_start(struct inspector *inspector, typeof(inspector->judge) judge, uint16_t port,
                     bool any_name);
/* Takes the next bytes, or none at the end of the stream. */
enum inspection inspector_feed(struct inspector *inspector, const uint8_t *bytes, size_t size);

/* For the readers. Each takes at least one byte. */
struct reader;
enum inspection inspector_read_tls(struct inspector *inspector, struct reader *input);
enum inspection inspector_read_http1(struct inspector *inspector, struct reader *input);
enum inspection inspector_read_http2(struct inspector *inspector, struct reader *input);
enum inspection inspector_end_http1_line(struct inspector *inspector);

/* These judge "name", "name:port" or "[address]:port": as a site asked of the server that was
 * dialled, or as a place for a proxy to dial, on `port` unless it has its own. */
enum inspection inspector_judge_name(struct inspector *inspector, const char *text, size_t size);
enum inspection inspector_judge_target(struct inspector *inspector, const char *text, size_t size,
                                       uint16_t port);

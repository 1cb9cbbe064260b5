/* Between a supervisor and its redactor: a request and its reply on a socket, and their bytes in
 * shared memory. The redactor also sends one reply unasked, once it is ready.
 * A request of several chunks gets a reply after each, so that the supervisor can write one out
 * while the next is searched. */
#pragma once

#include <stdint.h>

/* REDACT_TEXT is for arguments and notices. It hides secrets whatever `redact` says, and starts
 * afresh after each REDACT_RELEASE. */
enum redact_stream { REDACT_STDOUT, REDACT_STDERR, REDACT_TEXT, REDACT_STREAMS };

enum redact_action {
    REDACT_WRITE,
    REDACT_PAUSE, /* releases all that is held but a long prefix of a secret */
    REDACT_RELEASE,
};

struct redact_request {
    uint32_t stream, action;
    uint64_t size;   /* of `in` */
    uint64_t stored; /* the size of the sandbox's file of secrets, which only grows */
};

struct redact_reply {
    uint64_t size;       /* of `out`, to which the replies to one request only add */
    uint64_t has_more;   /* another reply follows */
    uint64_t redactions; /* in this stream so far */
    uint64_t failed;     /* `out` is then the message, and the redactor exits */
};

enum { REDACT_CHUNK = 256 << 10, REDACT_BATCH = 4 * REDACT_CHUNK };
enum { REDACT_HELD_LIMIT = 3 << 20, REDACT_STORE_LIMIT = 8 << 20 };

struct redact_area {
    char in[REDACT_BATCH], out[REDACT_BATCH + REDACT_HELD_LIMIT];
};

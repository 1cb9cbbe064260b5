/* What the gateway tells the supervisor: facts in a message of fixed size. The words are the
 * supervisor's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "gateway/endpoint.h"

enum report_kind {
    REPORT_LOOKUP,      /* `name` is allowed on no port */
    REPORT_DESTINATION, /* `name`, or else `address`, is not allowed on `port` */
    REPORT_NOT_PUBLIC,  /* `name` is allowed, but its `address` is private or the host's */
    REPORT_SERVER_NAME, /* a TLS server name or HTTP Host, `name`, is not allowed on `port` */
    REPORT_TARGET,      /* a proxy was asked for `name` and `port`, which are not allowed */
    REPORT_UNREADABLE,  /* a request sent to `name` is malformed or ambiguous */
    REPORT_FORGOTTEN,   /* `address` stood for a name that has left the table */
    REPORT_UDP,
    REPORT_OTHER_PROTOCOL,
    REPORT_CROWDED, /* refused for `connections` */
    REPORT_DELAYED, /* held back for `connection-rate` */
    REPORT_LOOKUP_DELAYED,
    REPORT_LOOKUPS,  /* `sent` look-ups went out under the entry whose index is `port` */
    REPORT_OUTBOUND, /* a finished connection to `address` */
    REPORT_INBOUND,  /* a finished connection from `address` to the sandbox's `port` */
    REPORT_PROXY,    /* `proxy` gave the status `sent`, or else none, for the reason `error` */
    REPORT_ENDED,    /* a connection was open, and the new rules forbid it */
    REPORT_RULES_TAKEN,
    REPORT_KINDS,
};

struct report {
    uint32_t kind;
    uint32_t port;
    struct in6_addr address;
    uint64_t sent, received; /* bytes, as the sandbox sees them */
    int64_t duration;        /* nanoseconds */
    int64_t error;           /* the errno that kept a connection from being made, or 0 */
    char name[HOST_NAME_SIZE];
};

/* For the supervisor: whether a message is a report at all. The name is made fit to print. */
bool report_accept(struct report *report, size_t size);

/* While they start, the gateway's processes answer with a struct error, whose message is empty if
 * all went well. `fd`, which may be NULL, gets the descriptor that came with it, or -1. */
int report_await_outcome(int socket, int *fd);
/* Sends the current error if `result` is -1. Fails then too. */
int report_outcome(int socket, int result);

void report_open(int socket);
/* Waits for room, so that a slow supervisor slows the gateway and nothing goes unrecorded. */
void report_send(const struct report *report);
/* Waits for the supervisor's answer, one byte, so that the notice is on its way before a command
 * can fail and end. */
void report_and_wait(const struct report *report);
/* The same. `name` and `address` may be NULL. */
void report_refusal(enum report_kind kind, const char *name, const struct in6_addr *address,
                    uint16_t port);

/* Reads one message of the supervisor's. False once it has dismissed us. */
bool report_hear(void);
/* The file of new rules that it has sent, which the caller closes, or -1. */
int report_take_rules(void);

/* One side of a connection: TLS on a non-blocking socket. A write never waits, but goes to a queue,
 * and the caller reads no more from the other side until that is empty. */
#pragma once

#include <openssl/ssl.h>
#include <stdbool.h>

#include "gateway/poller.h"
#include "proxy/site.h"

struct peer {
    struct poller_watch watch;
    SSL *tls;
    struct bytes queue;
    bool readable, writable;   /* as far as is known. The caller sets these at an event */
    bool ended, ended_cleanly; /* it sends no more; it said so in TLS */
    bool broken;               /* it takes no more */
    bool closing, closed;      /* we send no more, after the queue */
};

/* Real servers are verified against `roots`. */
int peers_open(X509_STORE *roots);
/* With `site`, the peer is a server that must prove that name. With NULL it is a client. */
int peer_start(struct peer *peer, struct site *site);
/* 1 once done, 0 while it waits. */
int peer_handshake(struct peer *peer);
/* Whatever has come, valid until the next call. */
struct input peer_read(struct peer *peer);
void peer_write(struct peer *peer, const struct bytes *bytes);
/* With `cleanly` unset, the peer can tell that the stream was cut. */
void peer_close(struct peer *peer, bool cleanly);
/* Returns whether the queue is empty. */
bool peer_flush(struct peer *peer);
void peer_free(struct peer *peer);

/* Records OpenSSL's last error, and returns -1. */
int tls_error(const char *doing);

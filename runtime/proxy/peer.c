#include "proxy/peer.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/fd.h"

enum {
    RECORD_SIZE = 16 * 1024,
    READ_AHEAD = 4 * RECORD_SIZE + 1024,
    /* Large reads are faster, but what is read may have to be queued. So they are small while the
     * queues together hold much. */
    LARGE_READ = 12 * RECORD_SIZE,
    QUEUED_MUCH = 1 << 20,
    /* Only a peer that provokes TLS messages and reads none gets there. */
    QUEUE_LIMIT = 1 << 20,
};

static const unsigned char protocols[] = "\x08http/1.1";
static SSL_CTX *for_clients, *for_servers;
static BIO_METHOD *transport;
static size_t all_queued;
/* Most queues are sent whole at once, so one large buffer goes from peer to peer. */
static struct bytes spare;

int tls_error(const char *doing)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());

    ERR_clear_error();
    return error_new("%s: %s", doing, reason ?: "the connection was closed");
}

static int transport_read(BIO *bio, char *data, int room)
{
    struct peer *peer = BIO_get_data(bio);
    ssize_t size = peer->readable ? recv(peer->watch.fd, data, (size_t)room, 0) : -1;

    BIO_clear_retry_flags(bio);
    if (size < 0 && (!peer->readable || errno == EAGAIN)) {
        peer->readable = false;
        BIO_set_retry_read(bio);
    }
    return (int)size;
}

static int transport_write(BIO *bio, const char *data, int size)
{
    struct peer *peer = BIO_get_data(bio);

    if (peer->queue.size > QUEUE_LIMIT)
        return -1;
    if (peer->broken || peer->closed)
        return size;
    if (!peer->queue.data) {
        peer->queue = spare;
        spare = (struct bytes){0};
    }
    bytes_add(&peer->queue, data, (size_t)size);
    all_queued += (size_t)size;
    return size;
}

static long transport_control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static int choose_protocol(SSL *tls, const unsigned char **chosen, unsigned char *size,
                           const unsigned char *offered, unsigned offered_size, void *context)
{
    static const unsigned char spoken[] = "\x08http/1.1\x08http/1.0";

    (void)tls, (void)context;
    return SSL_select_next_proto((unsigned char **)chosen, size, spoken, sizeof(spoken) - 1,
                                 offered, offered_size) == OPENSSL_NPN_NEGOTIATED
               ? SSL_TLSEXT_ERR_OK
               : SSL_TLSEXT_ERR_ALERT_FATAL;
}

/* Resuming spares most of a handshake's work, which is reading and verifying certificates. These
 * are copies, since OpenSSL voids the session of a connection that ends abruptly. */
static int keep_session(SSL *tls, SSL_SESSION *session)
{
    struct site *site = SSL_get_app_data(tls);

    SSL_SESSION_free(site->session);
    site->session = SSL_SESSION_dup(session);
    return 0;
}

static void offer_session(SSL *tls, struct site *site)
{
    SSL_SESSION *session = site->session ? SSL_SESSION_dup(site->session) : NULL;

    SSL_set_app_data(tls, site);
    SSL_set_session(tls, session);
    SSL_SESSION_free(session);
}

static SSL_CTX *new_context(const SSL_METHOD *method)
{
    SSL_CTX *context = SSL_CTX_new(method);

    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) ||
        !SSL_CTX_set_ciphersuites(
            context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256"))
        return NULL;
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_default_read_buffer_len(context, READ_AHEAD);
    return context;
}

int peers_open(X509_STORE *roots)
{
    for_clients = new_context(TLS_server_method());
    for_servers = new_context(TLS_client_method());
    transport = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "peer");
    if (!roots || !for_clients || !for_servers || !transport ||
        !BIO_meth_set_read(transport, transport_read) ||
        !BIO_meth_set_write(transport, transport_write) ||
        !BIO_meth_set_ctrl(transport, transport_control) ||
        SSL_CTX_set_alpn_protos(for_servers, protocols, sizeof(protocols) - 1) != 0)
        return tls_error("set up TLS");
    SSL_CTX_set_options(for_clients, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(for_clients, 0);
    SSL_CTX_set_session_cache_mode(for_clients, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_session_cache_mode(for_servers, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(for_servers, keep_session);
    SSL_CTX_set_alpn_select_cb(for_clients, choose_protocol, NULL);
    SSL_CTX_set_cert_store(for_servers, roots);
    SSL_CTX_set_verify(for_servers, SSL_VERIFY_PEER, NULL);
    return 0;
}

int peer_start(struct peer *peer, struct site *site)
{
    peer->tls = SSL_new(site ? for_servers : for_clients);

    BIO *bio = peer->tls ? BIO_new(transport) : NULL;
    if (!bio)
        return tls_error("start TLS");
    BIO_set_data(bio, peer);
    BIO_set_init(bio, 1);
    SSL_set_bio(peer->tls, bio, bio);
    peer->readable = peer->writable = true;
    if (!site)
        return 0;
    offer_session(peer->tls, site);
    SSL_set_connect_state(peer->tls);
    SSL_set_hostflags(peer->tls,
                      X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    return SSL_set_tlsext_host_name(peer->tls, site->host) && SSL_set1_host(peer->tls, site->host)
               ? 0
               : tls_error("start TLS");
}

int peer_handshake(struct peer *peer)
{
    if (SSL_is_init_finished(peer->tls))
        return 1;
    ERR_clear_error();

    int result = SSL_do_handshake(peer->tls), why = SSL_get_error(peer->tls, result);
    long verdict = SSL_get_verify_result(peer->tls);

    peer_flush(peer);
    if (verdict != X509_V_OK)
        return error_new("its certificate is not trusted: %s",
                         X509_verify_cert_error_string(verdict));
    if (result == 1 || why == SSL_ERROR_WANT_READ)
        return result == 1;
    peer->ended = why == SSL_ERROR_SYSCALL;
    return tls_error(SSL_is_server(peer->tls)
                         ? "TLS with the client, which must trust SSL_CERT_FILE "
                           "and speak HTTP/1.1"
                         : "TLS with the server");
}

struct input peer_read(struct peer *peer)
{
    static char data[LARGE_READ];
    size_t room = all_queued < QUEUED_MUCH ? LARGE_READ : RECORD_SIZE, size = 0, more;

    while (!peer->ended && size < room && (peer->readable || SSL_has_pending(peer->tls))) {
        if (SSL_read_ex(peer->tls, data + size, room - size, &more)) {
            size += more;
            continue;
        }

        int why = SSL_get_error(peer->tls, 0);
        if (why == SSL_ERROR_WANT_READ)
            break;
        ERR_clear_error();
        peer->ended = true;
        peer->ended_cleanly = why == SSL_ERROR_ZERO_RETURN;
        peer->broken |= !peer->ended_cleanly;
    }
    return (struct input){data, size};
}

void peer_write(struct peer *peer, const struct bytes *bytes)
{
    size_t written;

    if (bytes->size && !peer->broken && !peer->closing &&
        !SSL_write_ex(peer->tls, bytes->data, bytes->size, &written)) {
        ERR_clear_error();
        peer->broken = true;
    }
}

void peer_close(struct peer *peer, bool cleanly)
{
    if (cleanly && !peer->closing && !peer->broken && SSL_shutdown(peer->tls) < 0)
        ERR_clear_error();
    peer->closing = true;
}

/* Leaves the queue with the rest, in a buffer of that size. */
static void drop_from_queue(struct peer *peer, size_t size)
{
    struct bytes old = peer->queue;

    peer->queue = (struct bytes){0};
    if (size < old.size)
        bytes_add(&peer->queue, old.data + size, old.size - size);
    all_queued -= size;
    if (old.capacity > spare.capacity) {
        bytes_free(&spare);
        spare = (struct bytes){old.data, 0, old.capacity};
    } else {
        bytes_free(&old);
    }
}

bool peer_flush(struct peer *peer)
{
    size_t sent = 0;

    while (!peer->broken && peer->writable && sent < peer->queue.size) {
        ssize_t size =
            send(peer->watch.fd, peer->queue.data + sent, peer->queue.size - sent, MSG_NOSIGNAL);

        if (size >= 0)
            sent += (size_t)size;
        else if (errno == EAGAIN)
            peer->writable = false;
        else
            peer->broken = true;
    }
    if (sent || peer->broken || peer->queue.capacity > 2 * peer->queue.size)
        drop_from_queue(peer, peer->broken ? peer->queue.size : sent);
    if (peer->queue.size)
        return false;
    if (peer->closing && !peer->closed)
        shutdown(peer->watch.fd, SHUT_WR);
    peer->closed = peer->closing;
    return true;
}

void peer_free(struct peer *peer)
{
    SSL_free(peer->tls);
    drop_from_queue(peer, peer->queue.size);
    poller_remove(&peer->watch);
    fd_close(&peer->watch.fd);
}

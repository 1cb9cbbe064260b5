#include "proxy/connection.h"

#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "base/arena.h"
#include "base/fd.h"
#include "gateway/buffers.h"
#include "proxy/authority.h"
#include "proxy/peer.h"
#include "proxy/reports.h"

#define ALL_EDGES (EPOLLIN | EPOLLOUT | EPOLLET)

enum { STEPS_PER_TURN = 8 };

struct connection {
    struct peer client, server;
    struct poller_watch gateway;
    bool greeted;  /* both handshakes are done */
    bool answered; /* nothing more comes from the server or goes to it */
    struct exchange exchange;
    struct bytes backlog; /* what the client sent after a request that has no answer yet */
    struct flow up, down; /* for buffers.h */
    LIST_ENTRY(connection) link;
};

static LIST_HEAD(, connection) connections;
static struct bytes outgoing;

static void reset_at_close(const struct peer *peer)
{
    setsockopt(peer->watch.fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
               sizeof(struct linger));
}

static void finish(struct connection *connection, bool with_reset)
{
    exchange_end(&connection->exchange, &outgoing);
    outgoing.size = 0;
    if (with_reset) {
        reset_at_close(&connection->client);
        reset_at_close(&connection->server);
    }
    buffers_release(&connection->up);
    buffers_release(&connection->down);
    peer_free(&connection->client);
    peer_free(&connection->server);
    poller_remove(&connection->gateway);
    fd_close(&connection->gateway.fd);
    bytes_free(&connection->backlog);
    LIST_REMOVE(connection, link);
    free(connection);
}

static void send_outgoing(struct peer *to, struct flow *flow)
{
    peer_write(to, &outgoing);
    flow->passed += outgoing.size;
    buffers_adapt(flow);
    outgoing.size = 0;
}

/* The client's socket stays open, and is read, until the client closes it. Otherwise the kernel
 * would answer the rest of an upload with a reset, and the client could lose our answer. */
static void end_answers(struct connection *connection, bool cleanly)
{
    exchange_end(&connection->exchange, &outgoing);
    send_outgoing(&connection->client, &connection->down);
    peer_close(&connection->client, cleanly);
    peer_close(&connection->server, cleanly);
    bytes_free(&connection->backlog);
    connection->answered = true;
}

static void refuse(struct connection *connection)
{
    const char *cause = arena_strdup(error_message());
    bool can_answer = connection->exchange.response.at == AT_HEAD;

    reports_refusal(connection->exchange.site, cause);
    exchange_refuse(&connection->exchange, cause, &outgoing);
    end_answers(connection, can_answer);
}

/* These return whether they did anything. */

static bool move_requests(struct connection *connection)
{
    struct bytes *backlog = &connection->backlog;

    if ((!peer_flush(&connection->server) && !connection->answered) ||
        (backlog->size && exchange_awaits_server(&connection->exchange)))
        return false;

    struct input input = backlog->size ? (struct input){backlog->data, backlog->size}
                                       : peer_read(&connection->client);
    if (!input.size && connection->client.ended && !connection->server.closing) {
        peer_close(&connection->server, connection->client.ended_cleanly);
        return true;
    }
    if (!input.size || connection->answered)
        return input.size;
    if (exchange_from_client(&connection->exchange, &input, &outgoing) < 0) {
        outgoing.size = 0;
        refuse(connection);
        return true;
    }
    send_outgoing(&connection->server, &connection->up);
    if (!input.size)
        bytes_free(backlog);
    else if (backlog->size)
        bytes_keep_last(backlog, input.size);
    else
        bytes_add(backlog, input.at, input.size);
    peer_flush(&connection->server);
    return true;
}

static bool move_answers(struct connection *connection)
{
    if (!peer_flush(&connection->client) || connection->client.broken || connection->answered)
        return false;

    struct input input = peer_read(&connection->server);
    if (!input.size && !connection->server.ended)
        return false;
    if (exchange_from_server(&connection->exchange, &input, &outgoing) < 0)
        refuse(connection);
    /* What answers no request, such as an idle server's 408, ends the connection. */
    else if (input.size || connection->server.ended)
        end_answers(connection, input.size || connection->server.ended_cleanly);
    else
        send_outgoing(&connection->client, &connection->down);
    peer_flush(&connection->client);
    return true;
}

static bool is_over(struct connection *connection)
{
    struct peer *client = &connection->client;
    bool delivered = peer_flush(&connection->server) || connection->answered;

    if (client->broken)
        return delivered && (client->ended || connection->backlog.size);
    return peer_flush(client) && client->ended && connection->answered;
}

/* The client hears nothing until the server has proved its name. */
static int greet(struct connection *connection)
{
    int result = peer_handshake(&connection->server);

    result = result > 0 ? peer_handshake(&connection->client) : result;
    /* A client that only hangs up was not refused. */
    if (result < 0 && !connection->client.ended)
        reports_refusal(connection->exchange.site, error_message());
    connection->greeted = result > 0;
    return result;
}

static void advance(struct connection *connection)
{
    bool busy = true;

    if (!connection->greeted && greet(connection) < 0) {
        finish(connection, SSL_in_before(connection->client.tls));
        return;
    }
    if (!connection->greeted) {
        peer_flush(&connection->server);
        return;
    }
    for (int steps = 0; busy && steps < STEPS_PER_TURN; steps++) {
        busy = move_requests(connection);
        busy |= move_answers(connection);
    }
    if (is_over(connection))
        finish(connection, false);
    /* A socket pair that nobody writes to is always writable, so this asks for another turn. */
    else if (busy)
        poller_change(&connection->gateway, ALL_EDGES);
}

static void note_events(struct peer *peer, uint32_t events)
{
    peer->readable |= (events & ~EPOLLOUT) != 0;
    peer->writable |= (events & ~EPOLLIN) != 0;
}

static void on_client(struct poller_watch *watch, uint32_t events)
{
    struct connection *connection = OWNER_OF(watch, struct connection, client.watch);

    note_events(&connection->client, events);
    connection->client.broken |= (events & EPOLLERR) != 0;
    /* Nothing reads from a client that gives up on a silent server. */
    if (events & (EPOLLRDHUP | EPOLLERR) && SSL_in_before(connection->client.tls))
        finish(connection, true);
    else
        advance(connection);
}

static void on_server(struct poller_watch *watch, uint32_t events)
{
    struct connection *connection = OWNER_OF(watch, struct connection, server.watch);

    note_events(&connection->server, events);
    advance(connection);
}

static void on_gateway(struct poller_watch *watch, uint32_t events)
{
    struct connection *connection = OWNER_OF(watch, struct connection, gateway);

    if (events & ~EPOLLOUT)
        finish(connection, true);
    else
        advance(connection);
}

void connection_start(struct site *site, const int fds[3])
{
    struct connection *connection = malloc(sizeof(*connection));

    if (!connection)
        abort();
    *connection = (struct connection){.client.watch = {fds[0], on_client},
                                      .server.watch = {fds[1], on_server},
                                      .gateway = {fds[2], on_gateway},
                                      .up = {.from = fds[0], .to = fds[1]},
                                      .down = {.from = fds[1], .to = fds[0]}};
    LIST_INSERT_HEAD(&connections, connection, link);
    exchange_start(&connection->exchange, site, &reports_events);
    if (peer_start(&connection->server, site) < 0 || peer_start(&connection->client, NULL) < 0 ||
        !authority_vouch(connection->client.tls, site) ||
        poller_add(&connection->server.watch, ALL_EDGES) < 0 ||
        poller_add(&connection->client.watch, ALL_EDGES | EPOLLRDHUP) < 0 ||
        poller_add(&connection->gateway, EPOLLIN | EPOLLET) < 0)
        finish(connection, true);
}

bool connections_are_delivering(void)
{
    struct connection *connection;

    LIST_FOREACH(connection, &connections, link)
    if (connection->greeted && !connection->answered && connection->server.queue.size)
        return true;
    return false;
}

void connections_close(void)
{
    for (struct connection *connection = LIST_FIRST(&connections), *next; connection;
         connection = next) {
        next = LIST_NEXT(connection, link);
        finish(connection, false);
    }
}

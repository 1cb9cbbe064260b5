#include "gateway/tunnel.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "gateway/buffers.h"
#include "gateway/dial.h"
#include "gateway/handover.h"
#include "gateway/inspector.h"
#include "gateway/leases.h"
#include "gateway/permit.h"
#include "gateway/poller.h"
#include "gateway/report.h"

#define ALL_EDGES (EPOLLIN | EPOLLOUT | EPOLLET)

enum { TUNNEL_LIMIT = 16384, OTHER_FILES = 128 };

struct tunnel {
    struct poller_watch client, server;
    struct flow request, response;
    bool in_use, connected, inspected;
    bool undecided; /* the client's first bytes will tell whether it is for the credential proxy */
    bool handed_over; /* and `client` is now the socket that handover_try gave */
    struct report report;
    int64_t start;
    struct dial dial;
};

static struct tunnel *tunnels;
/* Apart from the tunnels, so that the pages which no request reached are never touched. */
static struct inspector *inspectors;
static size_t tunnel_count, open_count;
static int busy_event;

static void *reserve(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

int tunnels_open(uint64_t limit, int busy)
{
    struct rlimit files;

    busy_event = busy;
    if (getrlimit(RLIMIT_NOFILE, &files) < 0 ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) < 0)
        return error_errno("raise the limit on open files");
    uint64_t possible = files.rlim_max > OTHER_FILES ? (files.rlim_max - OTHER_FILES) / 2 : 0;
    limit = limit < possible ? limit : possible;
    tunnel_count = limit < TUNNEL_LIMIT ? limit : TUNNEL_LIMIT;
    tunnels = reserve((tunnel_count + 1) * sizeof(*tunnels));
    inspectors = reserve((tunnel_count + 1) * sizeof(*inspectors));
    if (!tunnels || !inspectors)
        return error_errno("reserve memory for %zu connections", tunnel_count);
    return flows_open();
}

void tunnel_reset(int *fd)
{
    if (*fd >= 0)
        setsockopt(*fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    fd_close(fd);
}

static void release(struct tunnel *tunnel, void (*close_socket)(int *fd))
{
    dial_cancel(&tunnel->dial);
    buffers_release(&tunnel->request);
    buffers_release(&tunnel->response);
    flow_end(&tunnel->request);
    flow_end(&tunnel->response);
    close_socket(&tunnel->client.fd);
    close_socket(&tunnel->server.fd);
    tunnel->in_use = false;
    if (--open_count == 0)
        eventfd_read(busy_event, &(eventfd_t){0});
}

static void finish(struct tunnel *tunnel, void (*close_socket)(int *fd))
{
    struct report *report = &tunnel->report;
    bool inward = report->kind == REPORT_INBOUND;

    report->sent = (inward ? tunnel->response : tunnel->request).passed;
    report->received = (inward ? tunnel->request : tunnel->response).passed;
    if (tunnel->handed_over)
        handover_count(tunnel->server.fd, &report->sent, &report->received);
    report->duration = clock_monotonic() - tunnel->start;
    report_send(report);
    release(tunnel, close_socket);
}

bool tunnels_are_delivering(void)
{
    for (size_t i = 0; i < tunnel_count && tunnels[i].start; i++) {
        const struct tunnel *tunnel = &tunnels[i];
        bool inward = tunnel->report.kind == REPORT_INBOUND;

        if (tunnel->in_use && !(inward ? tunnel->response : tunnel->request).ended)
            return true;
    }
    return false;
}

void tunnels_close(void)
{
    for (size_t i = 0; i < tunnel_count && tunnels[i].start; i++)
        if (tunnels[i].in_use)
            finish(&tunnels[i], fd_close);
}

static enum host_access judge_host(const char *host, uint16_t port)
{
    struct in6_addr address;

    if (address_parse(host, &address)) {
        const struct name *leased = leases_find(&address, port);

        if (permit_listed(&address, port) || (permit_any(port) && permit_public(&address)))
            return HOST_BY_ADDRESS;
        host = leased ? leased->text : host;
    }
    if (!permit_name(host, port))
        return HOST_REFUSED;
    return permit_any(port) ? HOST_BY_ADDRESS : HOST_BY_NAME;
}

static bool inspect(struct flow *flow, const uint8_t *bytes, size_t size)
{
    struct tunnel *tunnel = OWNER_OF(flow, struct tunnel, request);
    struct inspector *inspector = &inspectors[tunnel - tunnels];
    struct report *to = &tunnel->report;
    enum inspection result = inspector_feed(inspector, bytes, size);

    if (result == INSPECTION_UNREADABLE)
        report_refusal(REPORT_UNREADABLE, to->name, &to->address, (uint16_t)to->port);
    else if (result != INSPECTION_PASSED)
        report_refusal(result == INSPECTION_REFUSED_NAME ? REPORT_SERVER_NAME : REPORT_TARGET,
                       inspector->host, &to->address, inspector->port);
    /* Of several names at one address, the client's own word says best which it meant. */
    else if (*inspector->host && strcasecmp(inspector->host, to->name) != 0 &&
             leases_include(&to->address, inspector->host))
        memcpy(to->name, inspector->host, sizeof(to->name));
    flow->cleared += size + inspector->skip;
    inspector->skip = 0;
    return result == INSPECTION_PASSED;
}

/* A busy flow asks for another turn: for the socket that it writes to, which has room. */
static bool move(struct flow *flow, struct poller_watch *to)
{
    enum flow_state state = flow_move(flow);

    buffers_adapt(flow);
    flow->blocked |= state == FLOW_BUSY;
    return state == FLOW_WAITING || (state == FLOW_BUSY && poller_change(to, ALL_EDGES) == 0);
}

static void on_proxy_done(struct poller_watch *watch, uint32_t events)
{
    (void)events;
    finish(OWNER_OF(watch, struct tunnel, client), fd_close);
}

/* Returns whether the connection is ours to relay. */
static bool decide(struct tunnel *tunnel, uint32_t events)
{
    int proxy;
    enum handover_result result =
        events & EPOLLERR
            ? HANDOVER_DECLINED
            : handover_try(tunnel->client.fd, tunnel->server.fd, &tunnel->report, &proxy);

    tunnel->undecided = result == HANDOVER_UNDECIDED;
    if (result == HANDOVER_DONE) {
        poller_remove(&tunnel->client);
        poller_remove(&tunnel->server);
        fd_close(&tunnel->client.fd);
        tunnel->client = (struct poller_watch){proxy, on_proxy_done};
        tunnel->handed_over = true;
    }
    if (result == HANDOVER_FAILED ||
        (result == HANDOVER_DONE && poller_add(&tunnel->client, EPOLLIN) < 0))
        finish(tunnel, tunnel_reset);
    return result == HANDOVER_DECLINED;
}

static void relay(struct tunnel *tunnel, bool at_client, uint32_t events)
{
    struct flow *from_here = at_client ? &tunnel->request : &tunnel->response;
    struct flow *to_here = at_client ? &tunnel->response : &tunnel->request;
    struct poller_watch *here = at_client ? &tunnel->client : &tunnel->server;
    struct poller_watch *there = at_client ? &tunnel->server : &tunnel->client;

    if (tunnel->undecided) {
        if (!decide(tunnel, events))
            return;
        /* The other socket's edge may have passed meanwhile. */
        poller_change(there, ALL_EDGES);
    }
    if ((events & ~EPOLLOUT && !move(from_here, there)) ||
        (events & ~EPOLLIN && to_here->blocked && !move(to_here, here)) ||
        (events & EPOLLERR && from_here->ended))
        finish(tunnel, tunnel_reset);
    else if (from_here->ended && to_here->ended)
        finish(tunnel, fd_close);
}

/* The address is unspecified where the operator's proxy resolved the name. */
static bool is_listed(const struct report *to)
{
    return !IN6_IS_ADDR_UNSPECIFIED(&to->address) &&
           permit_listed(&to->address, (uint16_t)to->port);
}

/* Under `*` the workload could dial a relay of its own, so inspection would gain nothing. A listed
 * address may be asked for any site of its own, but may be a proxy to others, and so may a private
 * one. */
static void begin_relay(struct tunnel *tunnel)
{
    const struct report *to = &tunnel->report;
    uint16_t port = (uint16_t)to->port;
    bool listed = is_listed(to);

    tunnel->connected = true;
    tunnel->undecided = to->kind == REPORT_OUTBOUND && handover_watches(port);
    tunnel->request = (struct flow){
        .from = tunnel->client.fd,
        .to = tunnel->server.fd,
        .blocked = true, /* so that what the client has sent meanwhile moves now */
    };
    tunnel->response = (struct flow){.from = tunnel->server.fd, .to = tunnel->client.fd};
    buffers_limit(tunnel->server.fd);
    if (to->kind == REPORT_OUTBOUND &&
        (listed || address_is_private(&to->address) || !permit_any(port))) {
        inspector_start(&inspectors[tunnel - tunnels], judge_host, port, listed);
        tunnel->request.inspect = inspect;
        tunnel->inspected = true;
    }
}

static void on_client(struct poller_watch *watch, uint32_t events)
{
    struct tunnel *tunnel = OWNER_OF(watch, struct tunnel, client);

    if (tunnel->connected)
        relay(tunnel, true, events);
    else if (events & EPOLLERR)
        finish(tunnel, tunnel_reset);
}

static void on_server(struct poller_watch *watch, uint32_t events)
{
    relay(OWNER_OF(watch, struct tunnel, server), false, events);
}

/* The changed watch reports the socket as writable, which starts the relay. */
static void on_dialled(struct dial *dial, int fd)
{
    struct tunnel *tunnel = OWNER_OF(dial, struct tunnel, dial);

    tunnel->server.fd = fd < 0 ? -1 : fd;
    if (fd == DIAL_REFUSED)
        release(tunnel, tunnel_reset);
    else if (fd < 0 || poller_change(&tunnel->server, ALL_EDGES) < 0)
        finish(tunnel, tunnel_reset);
    else
        begin_relay(tunnel);
}

static struct tunnel *begin(int client, enum report_kind kind, const char *name, struct endpoint at)
{
    struct tunnel *tunnel = tunnels;

    while (tunnel->in_use)
        tunnel++;
    if (tunnel == tunnels + tunnel_count) {
        report_refusal(REPORT_CROWDED, name, &at.address, at.port);
        tunnel_reset(&client);
        return NULL;
    }
    *tunnel = (struct tunnel){.client = {client, on_client},
                              .server = {-1, on_server},
                              .in_use = true,
                              .report = {.kind = kind, .port = at.port, .address = at.address},
                              .start = clock_monotonic()};
    snprintf(tunnel->report.name, sizeof(tunnel->report.name), "%s", name ?: "");
    dial_prepare(&tunnel->dial, &tunnel->report, on_dialled);
    if (open_count++ == 0)
        eventfd_write(busy_event, 1);
    dial_tune(client);
    buffers_limit(client);
    if (poller_add(&tunnel->client, ALL_EDGES) == 0)
        return tunnel;
    tunnel->report.error = error_number();
    finish(tunnel, tunnel_reset);
    return NULL;
}

void tunnel_to_name(int client, struct name *name, uint16_t port)
{
    struct tunnel *tunnel =
        begin(client, REPORT_OUTBOUND, name->text, (struct endpoint){in6addr_any, port});

    if (tunnel)
        dial_name(&tunnel->dial, name);
}

void tunnel_to_address(int client, const char *name, struct endpoint to,
                       const struct resolution *others)
{
    struct tunnel *tunnel = begin(client, REPORT_OUTBOUND, name, to);

    if (!tunnel)
        return;
    dial_add(&tunnel->dial, &to.address);
    if (others)
        dial_add_permitted(&tunnel->dial, others);
    dial_addresses(&tunnel->dial);
}

void tunnel_inward(int client, const struct in6_addr *from, uint16_t port, address_list own)
{
    struct tunnel *tunnel = begin(client, REPORT_INBOUND, NULL, (struct endpoint){*from, port});

    if (!tunnel)
        return;
    FOR_EACH_IN_ARRAY(family, ip_families)
        dial_add(&tunnel->dial, &family->loopback);
    FOR_EACH(address, own)
        dial_add(&tunnel->dial, address);
    dial_addresses(&tunnel->dial);
}

/* The hosts that the client has named must be allowed too. We know only the last of them, and none
 * on a connection that was made under `*`. */
static bool names_are_allowed(const struct tunnel *tunnel)
{
    const struct inspector *inspector = &inspectors[tunnel - tunnels];

    /* The credential proxy lets no other name pass. */
    if (tunnel->handed_over)
        return true;
    if (!tunnel->inspected)
        return permit_any((uint16_t)tunnel->report.port);
    if (inspector->many_hosts || (inspector->any_name && !is_listed(&tunnel->report)))
        return false;
    return !*inspector->host || judge_host(inspector->host, inspector->port) >=
                                    (inspector->any_name ? HOST_BY_ADDRESS : HOST_BY_NAME);
}

static bool is_allowed(const struct tunnel *tunnel)
{
    const struct report *to = &tunnel->report;

    if (!tunnel->connected)
        return dial_is_permitted(&tunnel->dial);
    return names_are_allowed(tunnel) &&
           (tunnel->dial.by_name ? permit_name(to->name, (uint16_t)to->port)
                                 : permit_destination(to->name, &to->address, (uint16_t)to->port));
}

void tunnels_end_forbidden(void)
{
    for (struct tunnel *tunnel = tunnels; tunnel < tunnels + tunnel_count && tunnel->start;
         tunnel++) {
        struct report *to = &tunnel->report;

        if (!tunnel->in_use || to->kind != REPORT_OUTBOUND || is_allowed(tunnel))
            continue;
        report_refusal(REPORT_ENDED, to->name, &to->address, (uint16_t)to->port);
        to->error = ECONNABORTED;
        finish(tunnel, tunnel_reset);
    }
}

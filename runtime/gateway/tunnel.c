#include "gateway/tunnel.h"

#include <netinet/tcp.h>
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
#include "gateway/inspector.h"
#include "gateway/leases.h"
#include "gateway/netns_helper.h"
#include "gateway/permit.h"
#include "gateway/poller.h"
#include "gateway/report.h"

#define ALL_EDGES (EPOLLIN | EPOLLOUT | EPOLLET)

enum {
    TUNNEL_LIMIT = 16384,
    OTHER_FILES = 128,
    /* The kernel's retries of a SYN: 3 s while another address is left to try, else 31 s. */
    HASTY_RETRIES = 1,
    PATIENT_RETRIES = 4,
};

struct tunnel {
    struct poller_watch client, server;
    struct flow request, response;
    bool in_use, connected;
    struct report report;
    int64_t start;
    struct name_waiter waiter;
    struct resolution targets;
    size_t tried;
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
    names_cancel(&tunnel->waiter);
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

/* Keep-alives free the place of a peer that vanished, and keep a quiet half-closed connection in
 * the kernel's NAT table, without waking us. */
static void tune(int fd)
{
    static const struct {
        int level, option, value;
    } options[] = {
        {SOL_TCP, TCP_NODELAY, 1},     {SOL_TCP, TCP_NOTSENT_LOWAT, 512 * 1024},
        {SOL_SOCKET, SO_OOBINLINE, 1}, {SOL_TCP, TCP_KEEPIDLE, 30},
        {SOL_TCP, TCP_KEEPINTVL, 15},  {SOL_SOCKET, SO_KEEPALIVE, 1},
    };

    FOR_EACH_IN_ARRAY(option, options)
        endpoint_option(fd, option->level, option->option, option->value);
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

static void relay(struct tunnel *tunnel, bool at_client, uint32_t events)
{
    struct flow *from_here = at_client ? &tunnel->request : &tunnel->response;
    struct flow *to_here = at_client ? &tunnel->response : &tunnel->request;
    struct poller_watch *here = at_client ? &tunnel->client : &tunnel->server;
    struct poller_watch *there = at_client ? &tunnel->server : &tunnel->client;

    if ((events & ~EPOLLOUT && !move(from_here, there)) ||
        (events & ~EPOLLIN && to_here->blocked && !move(to_here, here)) ||
        (events & EPOLLERR && from_here->ended))
        finish(tunnel, tunnel_reset);
    else if (from_here->ended && to_here->ended)
        finish(tunnel, fd_close);
}

static int connect_to(struct tunnel *tunnel, struct endpoint target)
{
    const struct ip_family *family = ip_family_of(&target.address);
    bool is_last = tunnel->tried == tunnel->targets.count;
    union socket_address address;
    int fd = tunnel->report.kind == REPORT_INBOUND
                 ? netns_helper_socket(family)
                 : socket(family->domain, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    tunnel->server.fd = fd;
    if (fd < 0)
        return -1;
    tune(fd);
    endpoint_option(fd, SOL_TCP, TCP_SYNCNT, is_last ? PATIENT_RETRIES : HASTY_RETRIES);
    if (connect(fd, &address.any, endpoint_to_socket(target, &address)) < 0 && errno != EINPROGRESS)
        return -1;
    return poller_add(&tunnel->server, ALL_EDGES);
}

static void dial_next(struct tunnel *tunnel)
{
    while (tunnel->tried < tunnel->targets.count) {
        struct endpoint target = {tunnel->targets.addresses[tunnel->tried++],
                                  (uint16_t)tunnel->report.port};

        fd_close(&tunnel->server.fd);
        if (tunnel->report.kind == REPORT_OUTBOUND)
            tunnel->report.address = target.address;
        if (connect_to(tunnel, target) == 0)
            return;
        tunnel->report.error = errno;
    }
    finish(tunnel, tunnel_reset);
}

/* Under `*` the workload could dial a relay of its own, so inspection would gain nothing. A listed
 * address may be asked for any site of its own, but may be a proxy to others. */
static void begin_relay(struct tunnel *tunnel)
{
    const struct report *to = &tunnel->report;
    uint16_t port = (uint16_t)to->port;
    bool listed = permit_listed(&to->address, port);

    tunnel->connected = true;
    tunnel->report.error = 0;
    tunnel->request = (struct flow){
        .from = tunnel->client.fd,
        .to = tunnel->server.fd,
        .blocked = true, /* so that what the client has sent meanwhile moves now */
    };
    tunnel->response = (struct flow){.from = tunnel->server.fd, .to = tunnel->client.fd};
    buffers_limit(tunnel->server.fd);
    if (to->kind == REPORT_OUTBOUND && (listed || !permit_any(port))) {
        inspector_start(&inspectors[tunnel - tunnels], judge_host, port, listed);
        tunnel->request.inspect = inspect;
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

/* A server that answered and reset at once was reached all the same, and its answer is readable. */
static bool dial_failed(struct tunnel *tunnel, uint32_t events)
{
    char byte;

    if (!(events & EPOLLERR) || recv(tunnel->server.fd, &byte, 1, MSG_PEEK) >= 0)
        return false;
    tunnel->report.error = errno;
    return true;
}

static void on_server(struct poller_watch *watch, uint32_t events)
{
    struct tunnel *tunnel = OWNER_OF(watch, struct tunnel, server);

    if (!tunnel->connected) {
        if (dial_failed(tunnel, events)) {
            dial_next(tunnel);
            return;
        }
        begin_relay(tunnel);
    }
    relay(tunnel, false, events);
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
    if (open_count++ == 0)
        eventfd_write(busy_event, 1);
    tune(client);
    buffers_limit(client);
    if (poller_add(&tunnel->client, ALL_EDGES) == 0)
        return tunnel;
    tunnel->report.error = error_number();
    finish(tunnel, tunnel_reset);
    return NULL;
}

static void add_target(struct tunnel *tunnel, const struct in6_addr *address)
{
    struct resolution *targets = &tunnel->targets;

    if (targets->count < RESOLUTION_LIMIT &&
        !(targets->count && IN6_ARE_ADDR_EQUAL(address, targets->addresses)))
        targets->addresses[targets->count++] = *address;
}

static void add_permitted_targets(struct tunnel *tunnel, const struct resolution *resolution)
{
    for (size_t i = 0; i < resolution->count; i++)
        if (permit_resolved(&resolution->addresses[i], (uint16_t)tunnel->report.port))
            add_target(tunnel, &resolution->addresses[i]);
}

static void on_resolved(struct name_waiter *waiter, const struct resolution *resolution)
{
    struct tunnel *tunnel = OWNER_OF(waiter, struct tunnel, waiter);
    uint16_t port = (uint16_t)tunnel->report.port;

    add_permitted_targets(tunnel, resolution);
    if (resolution->count && !tunnel->targets.count) {
        report_refusal(REPORT_NOT_PUBLIC, tunnel->report.name, resolution->addresses, port);
        release(tunnel, tunnel_reset);
        return;
    }
    if (!resolution->count)
        tunnel->report.error = EHOSTUNREACH;
    dial_next(tunnel);
}

void tunnel_to_name(int client, struct name *name, uint16_t port)
{
    struct tunnel *tunnel =
        begin(client, REPORT_OUTBOUND, name->text, (struct endpoint){in6addr_any, port});

    if (!tunnel)
        return;
    tunnel->waiter.resolved = on_resolved;
    names_resolve(name, &tunnel->waiter);
}

void tunnel_to_address(int client, const char *name, struct endpoint to,
                       const struct resolution *others)
{
    struct tunnel *tunnel = begin(client, REPORT_OUTBOUND, name, to);

    if (!tunnel)
        return;
    add_target(tunnel, &to.address);
    if (others)
        add_permitted_targets(tunnel, others);
    dial_next(tunnel);
}

void tunnel_inward(int client, const struct in6_addr *from, uint16_t port, address_list own)
{
    struct tunnel *tunnel = begin(client, REPORT_INBOUND, NULL, (struct endpoint){*from, port});

    if (!tunnel)
        return;
    FOR_EACH_IN_ARRAY(family, ip_families)
        add_target(tunnel, &family->loopback);
    FOR_EACH(address, own)
        add_target(tunnel, address);
    dial_next(tunnel);
}

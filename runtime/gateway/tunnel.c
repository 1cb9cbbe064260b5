#include "gateway/tunnel.h"

#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "gateway/flow.h"
#include "gateway/netns_helper.h"
#include "gateway/permit.h"
#include "gateway/poller.h"
#include "gateway/report.h"
#include "gateway/server_name.h"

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
/* Apart from the tunnels, so that the pages which no greeting reached are never touched. */
static uint8_t (*requests)[SERVER_NAME_LIMIT];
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
    requests = reserve((tunnel_count + 1) * sizeof(*requests));
    if (!tunnels || !requests)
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

static bool server_name_is_allowed(const char *name, uint16_t port)
{
    struct in6_addr address;

    return address_parse(name, &address) ? permit_listed(&address, port) : permit_name(name, port);
}

static bool inspect_server_name(struct flow *flow, const uint8_t *bytes, size_t size)
{
    struct tunnel *tunnel = OWNER_OF(flow, struct tunnel, request);
    const struct report *to = &tunnel->report;
    uint8_t *first_bytes = requests[tunnel - tunnels];
    size_t room = SERVER_NAME_LIMIT - flow->passed, taken = size < room ? size : room;
    char name[HOST_NAME_SIZE];

    memcpy(first_bytes + flow->passed, bytes, taken);
    enum server_name verdict = server_name_read(first_bytes, flow->passed + taken, size == 0, name);
    if (verdict == SERVER_NAME_UNREADABLE) {
        report_refusal(REPORT_UNREADABLE, to->name, &to->address, (uint16_t)to->port);
        return false;
    }
    if (verdict == SERVER_NAME_FOUND && !server_name_is_allowed(name, (uint16_t)to->port)) {
        report_refusal(REPORT_SERVER_NAME, name, &to->address, (uint16_t)to->port);
        return false;
    }
    if (verdict != SERVER_NAME_UNFINISHED)
        flow->inspect = NULL;
    return true;
}

/* A busy flow asks for another turn: for the socket that it writes to, which has room. */
static bool move(struct flow *flow, struct poller_watch *to)
{
    enum flow_state state = flow_move(flow);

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

/* Where the bare address would be let through too, a server name has nothing to gain. */
static bool needs_inspection(const struct report *to)
{
    return to->kind == REPORT_OUTBOUND && !permit_any((uint16_t)to->port) &&
           !permit_listed(&to->address, (uint16_t)to->port);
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
        tunnel->connected = true;
        tunnel->report.error = 0;
        tunnel->request = (struct flow){
            .from = tunnel->client.fd,
            .to = watch->fd,
            .inspect = needs_inspection(&tunnel->report) ? inspect_server_name : NULL,
            .blocked = true, /* so that what the client has sent meanwhile moves now */
        };
        tunnel->response = (struct flow){.from = watch->fd, .to = tunnel->client.fd};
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
    if (poller_add(&tunnel->client, ALL_EDGES) == 0)
        return tunnel;
    tunnel->report.error = error_number();
    finish(tunnel, tunnel_reset);
    return NULL;
}

static void on_resolved(struct name_waiter *waiter, const struct resolution *resolution)
{
    struct tunnel *tunnel = OWNER_OF(waiter, struct tunnel, waiter);
    uint16_t port = (uint16_t)tunnel->report.port;

    for (size_t i = 0; i < resolution->count; i++)
        if (permit_resolved(&resolution->addresses[i], port))
            tunnel->targets.addresses[tunnel->targets.count++] = resolution->addresses[i];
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

void tunnel_to_address(int client, const char *name, struct endpoint to)
{
    struct tunnel *tunnel = begin(client, REPORT_OUTBOUND, name, to);

    if (!tunnel)
        return;
    tunnel->targets = (struct resolution){.addresses = {to.address}, .count = 1};
    dial_next(tunnel);
}

void tunnel_inward(int client, const struct in6_addr *from, uint16_t port)
{
    struct tunnel *tunnel = begin(client, REPORT_INBOUND, NULL, (struct endpoint){*from, port});

    if (!tunnel)
        return;
    FOR_EACH_IN_ARRAY(family, ip_families)
        tunnel->targets.addresses[tunnel->targets.count++] = family->loopback;
    dial_next(tunnel);
}

#include "gateway/dial.h"

#include <netinet/tcp.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "gateway/connect_answer.h"
#include "gateway/http_proxy.h"
#include "gateway/netns_helper.h"
#include "gateway/permit.h"

/* A proxy may take as long over its own dial as we would. */
#define PROXY_PATIENCE (35 * SECOND)

/* The kernel's retries of a SYN: 3 s while another address is left to try, else 31 s. */
enum { HASTY_RETRIES = 1, PATIENT_RETRIES = 4 };

/* The oldest first. */
static TAILQ_HEAD(, dial) awaiting_proxy = TAILQ_HEAD_INITIALIZER(awaiting_proxy);

/* Keep-alives free the place of a peer that vanished, and keep a quiet half-closed connection in
 * the kernel's NAT table, without waking us. */
void dial_tune(int fd)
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

static const char *name_of(const struct dial *dial)
{
    return *dial->to->name ? dial->to->name : NULL;
}

static struct endpoint target_of(const struct dial *dial)
{
    return (struct endpoint){dial->targets.addresses[dial->targets_tried - 1],
                             (uint16_t)dial->to->port};
}

void dial_cancel(struct dial *dial)
{
    names_cancel(&dial->waiter);
    if (dial->answer_due)
        TAILQ_REMOVE(&awaiting_proxy, dial, asked);
    dial->answer_due = 0;
    fd_close(&dial->watch.fd);
}

static void succeed(struct dial *dial)
{
    int fd = fd_take(&dial->watch.fd);

    dial_cancel(dial);
    dial->to->error = 0;
    dial->done(dial, fd);
}

static void fail(struct dial *dial, int result)
{
    dial_cancel(dial);
    dial->done(dial, result);
}

/* Never a reason to dial directly. `status` is 0 if the proxy gave none. */
static void blame_proxy(struct dial *dial, unsigned status)
{
    struct report report = *dial->to;

    report.kind = REPORT_PROXY;
    report.sent = status;
    report_and_wait(&report);
    fail(dial, DIAL_FAILED);
}

static bool connect_to(struct dial *dial, struct endpoint peer, bool is_last)
{
    const struct ip_family *family = ip_family_of(&peer.address);
    union socket_address address;

    dial_cancel(dial);
    int fd = dial->to->kind == REPORT_INBOUND
                 ? netns_helper_socket(family)
                 : socket(family->domain, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    dial->watch.fd = fd;
    if (fd >= 0) {
        dial_tune(fd);
        endpoint_option(fd, SOL_TCP, TCP_SYNCNT, is_last ? PATIENT_RETRIES : HASTY_RETRIES);
        if ((connect(fd, &address.any, endpoint_to_socket(peer, &address)) == 0 ||
             errno == EINPROGRESS) &&
            poller_add(&dial->watch, EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET) == 0)
            return true;
    }
    dial->to->error = errno;
    return false;
}

static void try_next_proxy(struct dial *dial)
{
    while (dial->proxies_tried < dial->proxies.count) {
        struct endpoint proxy = {dial->proxies.addresses[dial->proxies_tried++], http_proxy_port()};

        if (connect_to(dial, proxy, dial->proxies_tried == dial->proxies.count))
            return;
    }
    blame_proxy(dial, 0);
}

static void on_proxy_found(struct name_waiter *waiter, const struct resolution *resolution)
{
    struct dial *dial = OWNER_OF(waiter, struct dial, waiter);

    dial->proxies = *resolution;
    dial->proxies_tried = 0;
    dial->to->error = EHOSTUNREACH;
    try_next_proxy(dial);
}

void dial_addresses(struct dial *dial)
{
    while (dial->targets_tried < dial->targets.count) {
        dial->targets_tried++;
        if (dial->to->kind == REPORT_OUTBOUND) {
            dial->to->address = target_of(dial).address;
            dial->proxied = dial->by_name || http_proxy_carries(name_of(dial), target_of(dial));
        }
        if (dial->proxied) {
            dial_cancel(dial);
            dial->waiter.resolved = on_proxy_found;
            http_proxy_find(&dial->waiter);
            return;
        }
        if (connect_to(dial, target_of(dial), dial->targets_tried == dial->targets.count))
            return;
    }
    fail(dial, DIAL_FAILED);
}

/* It peeks, since a server that speaks first may be right behind the answer. None of the answer
 * reaches the workload: a proxy's error page can repeat the request, with the password. */
static void hear_proxy(struct dial *dial, uint32_t events)
{
    static uint8_t bytes[CONNECT_ANSWER_LIMIT];
    ssize_t size = recv(dial->watch.fd, bytes, sizeof(bytes), MSG_PEEK);
    size_t length = 0;
    unsigned status =
        size > 0 ? connect_answer_parse(bytes, (size_t)size, &length) : CONNECT_INCOMPLETE;

    if (status == CONNECT_INCOMPLETE && !(events & (EPOLLRDHUP | EPOLLERR)))
        return;
    if (status / 100 == 2 && recv(dial->watch.fd, bytes, length, 0) == (ssize_t)length) {
        succeed(dial);
        return;
    }
    dial->to->error = status < 300 ? EPROTO : status < 500 ? EACCES : EHOSTUNREACH;
    if (status >= 500 && dial->targets_tried < dial->targets.count)
        dial_addresses(dial);
    else
        blame_proxy(dial, status < 300 ? 0 : status);
}

static void ask_proxy(struct dial *dial, uint32_t events)
{
    if (http_proxy_ask(dial->watch.fd, dial->by_name ? dial->to->name : NULL, target_of(dial)) <
        0) {
        dial->to->error = errno;
        try_next_proxy(dial);
        return;
    }
    dial->answer_due = clock_monotonic() + PROXY_PATIENCE;
    TAILQ_INSERT_TAIL(&awaiting_proxy, dial, asked);
    /* What is no proxy may have spoken or closed already, and there is no edge to come. */
    if (events & ~EPOLLOUT)
        hear_proxy(dial, events);
}

/* A server that answered and reset at once was reached all the same, and its answer is readable. */
static bool connect_failed(struct dial *dial, uint32_t events)
{
    char byte;

    if (!(events & EPOLLERR) || recv(dial->watch.fd, &byte, 1, MSG_PEEK) >= 0)
        return false;
    dial->to->error = errno;
    return true;
}

static void on_ready(struct poller_watch *watch, uint32_t events)
{
    struct dial *dial = OWNER_OF(watch, struct dial, watch);

    if (dial->answer_due)
        hear_proxy(dial, events);
    else if (connect_failed(dial, events))
        (dial->proxied ? try_next_proxy : dial_addresses)(dial);
    else if (dial->proxied)
        ask_proxy(dial, events);
    else
        succeed(dial);
}

int dials_wait_time(void)
{
    const struct dial *oldest = TAILQ_FIRST(&awaiting_proxy);

    return oldest ? clock_milliseconds_until(oldest->answer_due) : -1;
}

void dials_advance(void)
{
    while (dials_wait_time() == 0) {
        struct dial *oldest = TAILQ_FIRST(&awaiting_proxy);

        oldest->to->error = ETIMEDOUT;
        blame_proxy(oldest, 0);
    }
}

void dial_prepare(struct dial *dial, struct report *to, void (*done)(struct dial *dial, int fd))
{
    *dial = (struct dial){to, done, .watch = {-1, on_ready}};
}

void dial_add(struct dial *dial, const struct in6_addr *address)
{
    struct resolution *targets = &dial->targets;

    if (targets->count < RESOLUTION_LIMIT &&
        !(targets->count && IN6_ARE_ADDR_EQUAL(address, targets->addresses)))
        targets->addresses[targets->count++] = *address;
}

void dial_add_permitted(struct dial *dial, const struct resolution *resolution)
{
    for (size_t i = 0; i < resolution->count; i++)
        if (permit_resolved(name_of(dial), &resolution->addresses[i], (uint16_t)dial->to->port))
            dial_add(dial, &resolution->addresses[i]);
}

static void on_resolved(struct name_waiter *waiter, const struct resolution *resolution)
{
    struct dial *dial = OWNER_OF(waiter, struct dial, waiter);

    dial_add_permitted(dial, resolution);
    if (resolution->count && !dial->targets.count) {
        report_refusal(REPORT_NOT_PUBLIC, dial->to->name, resolution->addresses,
                       (uint16_t)dial->to->port);
        fail(dial, DIAL_REFUSED);
        return;
    }
    dial->to->error = EHOSTUNREACH;
    dial_addresses(dial);
}

void dial_name(struct dial *dial, struct name *name)
{
    dial->by_name = http_proxy_resolves(name->text);
    if (dial->by_name) {
        dial_add(dial, &in6addr_any);
        dial_addresses(dial);
        return;
    }
    dial->waiter.resolved = on_resolved;
    names_resolve(name, &dial->waiter);
}

bool dial_is_permitted(const struct dial *dial)
{
    uint16_t port = (uint16_t)dial->to->port;

    if (dial->by_name || !dial->targets.count)
        return permit_name(dial->to->name, port);
    for (size_t i = dial->targets_tried - 1; i < dial->targets.count; i++)
        if (!permit_destination(name_of(dial), &dial->targets.addresses[i], port))
            return false;
    return true;
}

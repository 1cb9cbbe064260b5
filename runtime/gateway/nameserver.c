#include "gateway/nameserver.h"

#include <arpa/nameser.h>
#include <string.h>
#include <strings.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "gateway/buffers.h"
#include "gateway/dns.h"
#include "gateway/http_proxy.h"
#include "gateway/leases.h"
#include "gateway/permit.h"
#include "gateway/poller.h"
#include "gateway/report.h"
#include "gateway/search.h"

enum { DATAGRAM_LIMIT = 256, STREAM_LIMIT = 16, FORWARD_LIMIT = 64 };
/* Record types that arpa/nameser.h may lack. */
enum { TYPE_SVCB = 64, TYPE_HTTPS = 65, FIRST_META_TYPE = 128 };

struct question {
    struct dns_query query;
    struct name *name;
    struct name_waiter waiter;
    struct forward *forward;
    size_t room; /* for the answer */
    void (*deliver)(struct question *question, const uint8_t *answer, size_t size);
};

/* A query for other records than addresses. It outlives a question that is given up. */
struct forward {
    struct resolver_query query;
    char name[HOST_NAME_SIZE];
    struct question *question; /* or NULL */
};

struct datagram {
    struct question question;
    int fd;
    union socket_address client;
    /* The address that was asked, from which the answer must come. */
    _Alignas(struct cmsghdr) char asked[CMSG_SPACE(sizeof(struct in6_pktinfo))];
    struct msghdr envelope;
};

struct stream {
    struct question question;
    struct poller_watch watch; /* with no handler while unused */
    uint8_t bytes[NS_INT16SZ + DNS_MESSAGE_SIZE];
    size_t size;
};

static struct datagram datagrams[DATAGRAM_LIMIT];
static struct stream streams[STREAM_LIMIT];
static struct forward forwards[FORWARD_LIMIT];
static const char *own_name;

static void answer(struct question *question, unsigned code, const struct in6_addr *address)
{
    uint8_t bytes[DNS_MESSAGE_SIZE];

    question->deliver(question, bytes, dns_write_answer(&question->query, code, address, bytes));
}

static void on_resolved(struct name_waiter *waiter, const struct resolution *resolution)
{
    struct question *question = OWNER_OF(waiter, struct question, waiter);

    /* With no DNS server to be had, musl's search would end at the first SERVFAIL. */
    bool missing = resolution->missing || http_proxy_resolves_any();

    if (resolution->count)
        answer(question, ns_r_noerror,
               (struct in6_addr[]){leases_choose(question->name, resolution)});
    else
        answer(question, missing ? ns_r_nxdomain : ns_r_servfail, NULL);
}

static void on_forwarded(struct resolver_query *query)
{
    static uint8_t bytes[NS_MAXMSG];
    struct question *question = OWNER_OF(query, struct forward, query)->question;

    if (!question)
        return;
    question->forward = NULL;
    size_t size = query->answer ? dns_relay_answer(&question->query, query->answer,
                                                   query->answer_size, bytes, question->room)
                                : 0;
    if (size)
        question->deliver(question, bytes, size);
    else
        answer(question, query->answer ? ns_r_servfail : query->code, NULL);
}

static void ask_for_records(struct question *question)
{
    FOR_EACH_IN_ARRAY(forward, forwards) {
        if (forward->query.pending)
            continue;
        *forward = (struct forward){.query = {.name = forward->name,
                                              .type = question->query.type,
                                              .finished = on_forwarded},
                                    .question = question};
        memcpy(forward->name, question->query.name, sizeof(forward->name));
        question->forward = forward;
        resolver_ask(&forward->query);
        return;
    }
    answer(question, ns_r_servfail, NULL);
}

static void give_up(struct question *question)
{
    names_cancel(&question->waiter);
    if (question->forward)
        question->forward->question = NULL;
    question->forward = NULL;
}

/* Programs make reverse look-ups in passing, so those get no notice. The code is not REFUSED, at
 * which musl gives up on the rest of its search list. */
static void refuse(struct question *question)
{
    static struct search_history history;
    struct dns_query query = {.type = question->query.type};
    const char *host = dns_service_host(question->query.name), *meant = NULL;
    allow_list allowed = permit_names();

    memcpy(query.name, host, strlen(host));
    /* apt asks for an allowed host's service, and a search list then adds to that name. */
    if (*host && !text_ends_with(host, ".arpa"))
        meant =
            search_meant_name(&history, resolver_search_list(), allowed, &query, clock_monotonic());
    if (meant)
        report_refusal(REPORT_LOOKUP, allow_has_name(allowed, meant) ? question->query.name : meant,
                       NULL, 0);
    answer(question, ns_r_nxdomain, NULL);
}

/* SVCB and HTTPS records would give clients the key to encrypt the server name. Zone transfers and
 * ANY are no questions about one record type. */
static bool is_withheld(uint16_t type)
{
    return type == TYPE_SVCB || type == TYPE_HTTPS || (type >= FIRST_META_TYPE && type <= ns_t_any);
}

/* An image without a hosts file still asks for these. */
static bool is_own_name(const char *name)
{
    return text_equal(name, "localhost") || text_ends_with(name, ".localhost") ||
           (!text_empty(own_name) && strcasecmp(name, own_name) == 0);
}

/* An allowed name is looked up before it gets an address, or a wildcard would say yes to every
 * guess of a search list. */
static void consider(struct question *question)
{
    const struct dns_query *query = &question->query;
    bool wants_address = query->type == ns_t_a || query->type == ns_t_aaaa;

    if (is_own_name(query->name)) {
        answer(question, ns_r_noerror, &ip_families[IPV4].loopback);
    } else if (wants_address
                   ? !allow_has_name(permit_names(), query->name)
                   : !name_is_valid(query->name) || permit_lookup_entry(query->name) < 0) {
        refuse(question);
    } else if (is_withheld(query->type)) {
        answer(question, ns_r_noerror, NULL);
    } else if (http_proxy_resolves(wants_address ? query->name : dns_service_host(query->name))) {
        answer(question, ns_r_noerror,
               wants_address ? (struct in6_addr[]){names_address(names_get(query->name))} : NULL);
    } else if (!wants_address) {
        ask_for_records(question);
    } else {
        question->name = names_get(query->name);
        question->waiter.resolved = on_resolved;
        names_resolve(question->name, &question->waiter);
    }
}

static void deliver_datagram(struct question *question, const uint8_t *bytes, size_t size)
{
    struct datagram *datagram = OWNER_OF(question, struct datagram, question);
    struct cmsghdr *asked = CMSG_FIRSTHDR(&datagram->envelope);
    struct iovec data = {(void *)bytes, size};

    if (asked && asked->cmsg_level == SOL_IP) {
        struct in_pktinfo *info = (struct in_pktinfo *)CMSG_DATA(asked);

        *info = (struct in_pktinfo){.ipi_spec_dst = info->ipi_addr};
    }
    datagram->envelope.msg_iov = &data;
    sendmsg(datagram->fd, &datagram->envelope, 0);
    datagram->envelope.msg_iov = NULL;
}

/* When all places are taken, the question in the last is dropped, and its client asks again. */
static struct datagram *unused_datagram(void)
{
    struct datagram *datagram = datagrams;

    while ((datagram->question.waiter.name || datagram->question.forward) &&
           datagram < &datagrams[DATAGRAM_LIMIT - 1])
        datagram++;
    give_up(&datagram->question);
    return datagram;
}

static void on_datagram(struct poller_watch *watch, uint32_t events)
{
    struct datagram *datagram = unused_datagram();
    uint8_t bytes[DNS_MESSAGE_SIZE];
    struct iovec data = {bytes, sizeof(bytes)};

    (void)events;
    datagram->fd = watch->fd;
    datagram->question.deliver = deliver_datagram;
    datagram->question.room = DNS_MESSAGE_SIZE;
    datagram->envelope = (struct msghdr){.msg_name = &datagram->client,
                                         .msg_namelen = sizeof(datagram->client),
                                         .msg_iov = &data,
                                         .msg_iovlen = 1,
                                         .msg_control = datagram->asked,
                                         .msg_controllen = sizeof(datagram->asked)};
    ssize_t size = recvmsg(watch->fd, &datagram->envelope, 0);
    datagram->envelope.msg_iov = NULL;
    if (size > 0 && dns_parse_query(bytes, (size_t)size, &datagram->question.query))
        consider(&datagram->question);
}

static void close_stream(struct stream *stream)
{
    if (!stream->watch.ready)
        return;
    give_up(&stream->question);
    fd_close(&stream->watch.fd);
    stream->watch.ready = NULL;
}

/* A client that leaves its answers unread is dropped. */
static void deliver_stream(struct question *question, const uint8_t *bytes, size_t size)
{
    struct stream *stream = OWNER_OF(question, struct stream, question);
    struct iovec parts[] = {{&(uint16_t){htons((uint16_t)size)}, NS_INT16SZ},
                            {(void *)bytes, size}};

    stream->size = 0;
    if (writev(stream->watch.fd, parts, ARRAY_SIZE(parts)) != (ssize_t)(NS_INT16SZ + size) ||
        poller_change(&stream->watch, EPOLLIN | EPOLLONESHOT) < 0)
        close_stream(stream);
}

/* The length's two bytes, and once those are in, the message too. */
static size_t wanted_size(const struct stream *stream)
{
    return NS_INT16SZ + (stream->size < NS_INT16SZ ? 0 : stream->bytes[0] << 8 | stream->bytes[1]);
}

/* One question at a time: the watch is armed again when it has been answered. */
static bool read_stream(struct stream *stream)
{
    if (wanted_size(stream) > sizeof(stream->bytes))
        return false;
    ssize_t size =
        recv(stream->watch.fd, stream->bytes + stream->size, wanted_size(stream) - stream->size, 0);
    if (size <= 0)
        return false;
    stream->size += (size_t)size;
    if (stream->size < wanted_size(stream))
        return poller_change(&stream->watch, EPOLLIN | EPOLLONESHOT) == 0;
    if (!dns_parse_query(stream->bytes + NS_INT16SZ, stream->size - NS_INT16SZ,
                         &stream->question.query))
        return false;
    consider(&stream->question);
    return true;
}

static void on_stream(struct poller_watch *watch, uint32_t events)
{
    struct stream *stream = OWNER_OF(watch, struct stream, watch);

    (void)events;
    if (!read_stream(stream))
        close_stream(stream);
}

/* When all places are taken, each new connection closes another, in rotation. */
void nameserver_adopt(int fd)
{
    static size_t turn;
    struct stream *stream = &streams[turn++ % STREAM_LIMIT];

    FOR_EACH_IN_ARRAY(other, streams)
        if (!other->watch.ready)
            stream = other;
    close_stream(stream);
    *stream = (struct stream){.question = {.room = NS_MAXMSG, .deliver = deliver_stream},
                              .watch = {fd, on_stream}};
    buffers_limit(fd);
    if (poller_add(&stream->watch, EPOLLIN | EPOLLONESHOT) < 0)
        close_stream(stream);
}

int nameserver_open(const struct inner_sockets *inner, const char *hostname)
{
    static struct poller_watch listeners[IP_FAMILIES];

    own_name = hostname;
    for (size_t i = 0; i < IP_FAMILIES; i++) {
        listeners[i] = (struct poller_watch){inner->udp[i], on_datagram};
        if (listeners[i].fd >= 0 && poller_add(&listeners[i], EPOLLIN) < 0)
            return -1;
    }
    return 0;
}

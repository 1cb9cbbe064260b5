#include "gateway/resolver.h"

#define CARES_NO_DEPRECATED
#include <ares.h>
#include <arpa/nameser.h>
#include <string.h>

#include "base/error.h"
#include "base/library.h"
#include "gateway/poller.h"

enum {
    PER_FAMILY = RESOLUTION_LIMIT / 2,
    LONGEST_LIFE = 30, /* seconds */
    /* Three tries, each twice as patient, end within the ten seconds that glibc waits for us. */
    FIRST_TIMEOUT = 1000,
    TRIES = 3,
    SOCKET_LIMIT = 32,
};

static LAZY(ares_init_options);
static LAZY(ares_save_options);
static LAZY(ares_strerror);
static LAZY(ares_query);
static LAZY(ares_search);
static LAZY(ares_parse_a_reply);
static LAZY(ares_parse_aaaa_reply);
static LAZY(ares_process_fd);
static LAZY(ares_timeout);

static ares_channel channel;
static struct ares_options settings;
static struct search_list search;
static struct poller_watch sockets[SOCKET_LIMIT];

int resolver_load(void)
{
    static const struct library_symbol symbols[] = {
        LAZY_SYMBOL(ares_init_options),     LAZY_SYMBOL(ares_save_options),
        LAZY_SYMBOL(ares_strerror),         LAZY_SYMBOL(ares_query),
        LAZY_SYMBOL(ares_search),           LAZY_SYMBOL(ares_parse_a_reply),
        LAZY_SYMBOL(ares_parse_aaaa_reply), LAZY_SYMBOL(ares_process_fd),
        LAZY_SYMBOL(ares_timeout),
    };

    return library_load("libcares.so.2", "libc-ares2", symbols, ARRAY_SIZE(symbols));
}

static void on_socket_ready(struct poller_watch *watch, uint32_t events)
{
    lazy_ares_process_fd(channel, events & ~EPOLLOUT ? watch->fd : ARES_SOCKET_BAD,
                         events & EPOLLOUT ? watch->fd : ARES_SOCKET_BAD);
}

/* A socket that can't be watched leaves its queries to time out. */
static void on_socket_state(void *data, ares_socket_t fd, int readable, int writable)
{
    uint32_t events = (readable ? EPOLLIN : 0) | (writable ? EPOLLOUT : 0);
    struct poller_watch *unused = NULL;

    (void)data;
    FOR_EACH_IN_ARRAY(watch, sockets) {
        if (!watch->ready) {
            unused = watch;
        } else if (watch->fd == fd) {
            poller_change(watch, events);
            watch->ready = events ? on_socket_ready : NULL; /* else c-ares is closing it */
            return;
        }
    }
    if (unused && events) {
        *unused = (struct poller_watch){fd, on_socket_ready};
        poller_add(unused, events);
    }
}

int resolver_open(const char *resolv_conf)
{
    struct ares_options options = {.flags = ARES_FLAG_NOALIASES,
                                   .timeout = FIRST_TIMEOUT,
                                   .tries = TRIES,
                                   .sock_state_cb = on_socket_state,
                                   .resolvconf_path = (char *)resolv_conf};
    int given = ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SOCK_STATE_CB |
                ARES_OPT_RESOLVCONF;
    int status = lazy_ares_init_options(&channel, &options, given)
                     ?: lazy_ares_save_options(channel, &settings, &given);

    if (status != ARES_SUCCESS)
        return error_new("read %s: %s", resolv_conf, lazy_ares_strerror(status));
    for (int i = 0; i < settings.ndomains; i++)
        LIST_APPEND(search.domains, settings.domains[i]);
    search.dots = (unsigned)settings.ndots;
    return 0;
}

const struct search_list *resolver_search_list(void)
{
    return &search;
}

static void add_address(struct resolver_query *query, struct in6_addr address, int time_to_live)
{
    struct resolution *found = &query->resolution;
    size_t place = found->count++;

    for (; place && ip_family_of(&found->addresses[place - 1]) > ip_family_of(&address); place--)
        found->addresses[place] = found->addresses[place - 1];
    found->addresses[place] = address;
    if (time_to_live < query->time_to_live)
        query->time_to_live = time_to_live;
}

static void finish_half(struct resolver_query *query, int status)
{
    if (status != ARES_SUCCESS && status != ARES_ENOTFOUND && status != ARES_ENODATA)
        query->resolution.missing = false;
    if (--query->pending == 0)
        query->finished(query);
}

static void on_ipv4(void *query, int status, int timeouts, unsigned char *answer, int size)
{
    struct ares_addrttl found[PER_FAMILY];
    int count = PER_FAMILY;

    (void)timeouts;
    status = status ?: lazy_ares_parse_a_reply(answer, size, NULL, found, &count);
    for (int i = 0; status == ARES_SUCCESS && i < count; i++)
        add_address(query, ip_from_bytes(&found[i].ipaddr, NS_INADDRSZ), found[i].ttl);
    finish_half(query, status);
}

static void on_ipv6(void *query, int status, int timeouts, unsigned char *answer, int size)
{
    struct ares_addr6ttl found[PER_FAMILY];
    int count = PER_FAMILY;

    (void)timeouts;
    status = status ?: lazy_ares_parse_aaaa_reply(answer, size, NULL, found, &count);
    for (int i = 0; status == ARES_SUCCESS && i < count; i++)
        add_address(query, ip_from_bytes(&found[i].ip6addr, NS_IN6ADDRSZ), found[i].ttl);
    finish_half(query, status);
}

void resolver_ask(const char *name, struct resolver_query *query)
{
    typeof(ares_query) *ask = strchr(name, '.') ? lazy_ares_query : lazy_ares_search;

    query->resolution = (struct resolution){.missing = true};
    query->time_to_live = LONGEST_LIFE;
    query->pending = 2;
    ask(channel, name, ns_c_in, ns_t_a, on_ipv4, query);
    ask(channel, name, ns_c_in, ns_t_aaaa, on_ipv6, query);
}

int resolver_wait_time(void)
{
    struct timeval room, *left = lazy_ares_timeout(channel, NULL, &room);

    return left ? (int)(left->tv_sec * 1000 + (left->tv_usec + 999) / 1000) : -1;
}

void resolver_expire(void)
{
    if (resolver_wait_time() == 0)
        lazy_ares_process_fd(channel, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
}

#include "gateway/resolver.h"

#define CARES_NO_DEPRECATED
#include <ares.h>
#include <arpa/nameser.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/library.h"
#include "base/text.h"
#include "gateway/lookup_counts.h"
#include "gateway/permit.h"
#include "gateway/poller.h"
#include "gateway/rate.h"

enum {
    PER_FAMILY = RESOLUTION_LIMIT / 2,
    LONGEST_LIFE = 30, /* seconds */
    /* Three tries, each twice as patient, end within the ten seconds that glibc waits for us. */
    FIRST_TIMEOUT = 1000,
    TRIES = 3,
    SOCKET_LIMIT = 32,
    RESOLV_CONF_LIMIT = 1 << 20,
    /* ARES_OPT_QUERY_CACHE, which c-ares before 1.23 lacks and ignores. */
    OPTION_QUERY_CACHE = 1 << 21,
};

static LAZY(ares_init_options);
static LAZY(ares_set_servers_ports_csv);
static LAZY(ares_set_socket_configure_callback);
static LAZY(ares_strerror);
static LAZY(ares_query);
static LAZY(ares_parse_a_reply);
static LAZY(ares_parse_aaaa_reply);
static LAZY(ares_parse_srv_reply);
static LAZY(ares_free_data);
static LAZY(ares_process_fd);
static LAZY(ares_timeout);

static ares_channel channel;
static struct resolv_conf conf;
static struct poller_watch sockets[SOCKET_LIMIT];
static struct rate rate;
static struct resolver_query *first_waiting, **last_waiting = &first_waiting;

int resolver_load(void)
{
    static const struct library_symbol symbols[] = {
        LAZY_SYMBOL(ares_init_options),
        LAZY_SYMBOL(ares_set_servers_ports_csv),
        LAZY_SYMBOL(ares_set_socket_configure_callback),
        LAZY_SYMBOL(ares_strerror),
        LAZY_SYMBOL(ares_query),
        LAZY_SYMBOL(ares_parse_a_reply),
        LAZY_SYMBOL(ares_parse_aaaa_reply),
        LAZY_SYMBOL(ares_parse_srv_reply),
        LAZY_SYMBOL(ares_free_data),
        LAZY_SYMBOL(ares_process_fd),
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

int resolver_configure(const char *resolv_conf)
{
    const char *text = file_read(AT_FDCWD, resolv_conf, RESOLV_CONF_LIMIT, NULL);
    char hostname[HOST_NAME_MAX + 1] = "";

    /* As in glibc, a file that is missing or closed to us is an empty one. */
    if (!text && error_number() != ENOENT && error_number() != EACCES)
        return -1;
    gethostname(hostname, sizeof(hostname) - 1);
    conf = resolv_conf_parse(text ?: "", hostname);
    return 0;
}

/* IPv4 sockets have no zone. */
static int bind_to_zone(ares_socket_t fd, int type, void *zone)
{
    int domain = 0;

    (void)type;
    getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof(domain)});
    if (domain == AF_INET6)
        setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, zone, (socklen_t)strlen(zone));
    return 0;
}

static int set_servers(const char *zone)
{
    string_list entries = {0};

    FOR_EACH(server, conf.servers) {
        const char *suffix = text_after(*server, "fe80:") ? zone : "";

        LIST_APPEND(entries,
                    strchr(*server, ':') ? arena_printf("[%s]:53%s", *server, suffix) : *server);
    }
    return lazy_ares_set_servers_ports_csv(channel, text_join(entries, ","));
}

/* c-ares 1.34 drops a link-local server that has no zone, and 1.18 refuses a zone. */
static int set_servers_in_zone(void)
{
    static char zone[IF_NAMESIZE];
    uint64_t index;

    if (text_to_uint(conf.zone, UINT_MAX, &index) < 0 || !if_indextoname((unsigned)index, zone))
        snprintf(zone, sizeof(zone), "%s", conf.zone);
    if (set_servers(arena_printf("%%%s", zone)) == ARES_SUCCESS)
        return ARES_SUCCESS;
    lazy_ares_set_socket_configure_callback(channel, bind_to_zone, zone);
    return set_servers("");
}

int resolver_open(uint64_t per_second)
{
    /* The library may be newer than our header. Its members beyond ours are zero, and a
     * qcache_max_ttl of zero turns off its cache, which has no bound. */
    static struct {
        struct ares_options known;
        char newer[256];
    } options;

    options.known.flags = conf.use_tcp ? ARES_FLAG_USEVC : 0;
    options.known.timeout = conf.timeout ? (int)conf.timeout * 1000 : FIRST_TIMEOUT;
    options.known.tries = TRIES;
    options.known.sock_state_cb = on_socket_state;
    options.known.resolvconf_path = arena_strdup("/dev/null");
    rate = rate_new(per_second, REPORT_LOOKUP_DELAYED);

    int status = lazy_ares_init_options(&channel, &options.known,
                                        ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES |
                                            ARES_OPT_SOCK_STATE_CB | ARES_OPT_RESOLVCONF |
                                            OPTION_QUERY_CACHE);
    status = status ?: conf.zone ? set_servers_in_zone() : set_servers("");
    return status ? error_new("set up c-ares: %s", lazy_ares_strerror(status)) : 0;
}

const struct search_list *resolver_search_list(void)
{
    return &conf.search;
}

static void finish(struct resolver_query *query)
{
    query->pending = false;
    query->finished(query);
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

static void ask_next_form(struct resolver_query *query);

/* Like glibc, it tries the next search domain after any answer, but not after a silence. */
static void finish_half(struct resolver_query *query, int status)
{
    if (status != ARES_SUCCESS && status != ARES_ENOTFOUND && status != ARES_ENODATA)
        query->resolution.missing = false;
    if (status == ARES_ETIMEOUT)
        query->attempts = UINT_MAX;
    if (--query->awaited == 0)
        ask_next_form(query);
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

/* A name with a dot goes out as it stands first, and one without last. A dotted name that a
 * wildcard allowed is never searched for: the workload's text would reach another domain. */
static void ask_next_form(struct resolver_query *query)
{
    bool dotted = strchr(query->name, '.');
    bool searched = !dotted || query->is_proxy || permit_exact_name(query->name);
    size_t domains = searched ? conf.search.domains.count : 0;
    char name[2 * HOST_NAME_SIZE];

    if (query->resolution.count || query->attempts > domains) {
        finish(query);
        return;
    }
    size_t form = (query->attempts++ + !dotted) % (domains + 1);
    snprintf(name, sizeof(name), "%s.%s", query->name,
             form ? conf.search.domains.items[form - 1] : "");
    query->awaited = conf.no_aaaa ? 1 : 2;
    lazy_ares_query(channel, name, ns_c_in, ns_t_a, on_ipv4, query);
    if (!conf.no_aaaa)
        lazy_ares_query(channel, name, ns_c_in, ns_t_aaaa, on_ipv6, query);
}

/* apt follows _http._tcp records, and uses the name itself if there are none. Given a target that
 * is not allowed, it would get there too, but after a refusal that the user never asked for. */
static bool leads_web_client_astray(const struct resolver_query *query)
{
    struct ares_srv_reply *records = NULL;
    bool astray = false;

    if (query->type != ns_t_srv ||
        (!text_after(query->name, "_http._tcp.") && !text_after(query->name, "_https._tcp.")))
        return false;
    lazy_ares_parse_srv_reply(query->answer, (int)query->answer_size, &records);
    for (const struct ares_srv_reply *record = records; record; record = record->next)
        astray |= !permit_name(record->host, record->port);
    lazy_ares_free_data(records);
    return astray;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type of c-ares' callbacks
static void on_records(void *context, int status, int timeouts, unsigned char *answer, int size)
{
    struct resolver_query *query = context;

    (void)timeouts;
    query->code = status == ARES_ENOTFOUND ? ns_r_nxdomain : ns_r_servfail;
    if (status == ARES_SUCCESS || status == ARES_ENODATA)
        query->code = ns_r_noerror;
    query->answer = answer;
    query->answer_size = (size_t)size;
    if (status != ARES_SUCCESS || leads_web_client_astray(query))
        query->answer = NULL;
    finish(query);
}

void resolver_ask(struct resolver_query *query)
{
    query->resolution = (struct resolution){.missing = true};
    query->time_to_live = LONGEST_LIFE;
    query->attempts = 0;
    query->pending = true;
    query->next = NULL;
    *last_waiting = query;
    last_waiting = &query->next;
}

static int timeout(void)
{
    struct timeval room, *left = lazy_ares_timeout(channel, NULL, &room);

    return left ? (int)(left->tv_sec * 1000 + (left->tv_usec + 999) / 1000) : -1;
}

int resolver_wait_time(void)
{
    return poller_sooner(timeout(), first_waiting ? rate_wait_time(&rate) : -1);
}

void resolver_advance(void)
{
    while (first_waiting && rate_admits(&rate)) {
        struct resolver_query *query = first_waiting;

        first_waiting = query->next;
        last_waiting = first_waiting ? last_waiting : &first_waiting;
        if (!query->is_proxy && permit_lookup_entry(query->name) < 0) {
            query->code = ns_r_nxdomain;
            finish(query);
            continue;
        }
        rate_pay(&rate);
        if (!query->is_proxy)
            lookup_counts_add(query->name);
        if (query->type == ns_t_a)
            ask_next_form(query);
        else
            lazy_ares_query(channel, query->name, ns_c_in, query->type, on_records, query);
    }
    if (timeout() == 0)
        lazy_ares_process_fd(channel, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
}

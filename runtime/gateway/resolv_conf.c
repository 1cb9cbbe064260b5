#include "gateway/resolv_conf.h"

#include <arpa/inet.h>
#include <resolv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/text.h"
#include "gateway/endpoint.h"
#include "policy/allow.h"

/* inet_aton, because glibc also takes "127.1" and octal. */
static void add_server(struct resolv_conf *conf, const char *word)
{
    char *zone = arena_strdup(word), *text = strsep(&zone, "%");
    struct in6_addr address;
    struct in_addr ipv4;

    if (inet_aton(text, &ipv4))
        address = ip_from_bytes(&ipv4, sizeof(ipv4));
    else if (!address_parse(text, &address))
        return;
    if (conf->servers.count == MAXNS || (IN6_IS_ADDR_LINKLOCAL(&address) && text_empty(zone)))
        return;
    if (IN6_IS_ADDR_LINKLOCAL(&address))
        conf->zone = conf->zone ?: zone;
    /* The kernel takes the unspecified address for loopback, and answers come from there. */
    if (memcmp(ip_bytes(&address), &in6addr_any, ip_family_of(&address)->size) == 0)
        address = ip_family_of(&address)->loopback;
    LIST_APPEND(conf->servers, address_format(&address));
}

static void add_domain(struct resolv_conf *conf, const char *word)
{
    if (name_is_valid(word))
        LIST_APPEND(conf->search.domains,
                    arena_copy(word, strlen(word) - text_ends_with(word, ".")));
}

static void set_option(struct resolv_conf *conf, const char *word)
{
    const char *dots = text_after(word, "ndots:"), *timeout = text_after(word, "timeout:");

    if (dots)
        conf->search.dots = (unsigned)MIN(strtoul(dots, NULL, 10), RES_MAXNDOTS);
    if (timeout)
        conf->timeout = (unsigned)MIN(strtoul(timeout, NULL, 10), RES_MAXRETRANS);
    conf->use_tcp |= text_equal(word, "use-vc");
    conf->no_aaaa |= text_equal(word, "no-aaaa");
}

static void read_line(struct resolv_conf *conf, char *line)
{
    string_list words = text_split(strsep(&line, "#;"), " \t\r");

    if (words.count < 2)
        return;
    const char *keyword = words.items[0];
    bool lists_domains = text_equal(keyword, "search") || text_equal(keyword, "domain");

    if (text_equal(keyword, "nameserver"))
        add_server(conf, words.items[1]);
    /* The last `search` or `domain` wins. */
    if (lists_domains)
        conf->search.domains.count = 0;
    for (size_t i = 1; i < words.count; i++) {
        if (lists_domains)
            add_domain(conf, words.items[i]);
        else if (text_equal(keyword, "options"))
            set_option(conf, words.items[i]);
    }
}

struct resolv_conf resolv_conf_parse(const char *text, const char *hostname)
{
    struct resolv_conf conf = {.search.dots = 1};
    const char *domain = strchr(hostname, '.');

    if (domain)
        add_domain(&conf, domain + 1);
    for (char *rest = arena_strdup(text); rest;)
        read_line(&conf, strsep(&rest, "\n"));
    if (!conf.servers.count)
        add_server(&conf, "127.0.0.1");
    return conf;
}

/* How the entries of `allow` are spelled. */
#include "policy/allow.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"

enum { ADDRESS_BITS = 128, IPV4_BITS = 32 };

/* Cuts a pasted URL down to its host and port. NULL on error. */
static char *strip_scheme(char *text, uint32_t *port)
{
    char *host = strstr(text, "://");

    if (!host)
        return text;
    if (!text_after(text, "http://") && !text_after(text, "https://")) {
        error_record(0, "only http:// and https:// may be pasted: write name:port");
        return NULL;
    }
    *port = text_after(text, "https") ? 443 : 80;
    host += strlen("://");
    char *path = strchr(host, '/');
    if (path && path[1]) {
        error_record(0, "an entry opens a whole host, not a path: remove what follows the name");
        return NULL;
    }
    if (path)
        *path = '\0';
    return host;
}

/* Cuts the port off. An IPv6 address takes one only after its brackets or its prefix. */
static int take_port(char *host, uint32_t *port)
{
    char *after = strpbrk(host, "]/"), *colon = strchr(after ?: host, ':');
    int64_t number = ALLOW_ALL_PORTS;

    if (!colon || (!after && strchr(colon + 1, ':')))
        return 0;
    *colon = '\0';
    if (!text_equal(colon + 1, "*") && text_to_int(colon + 1, 1, UINT16_MAX, &number) < 0)
        return error_new("the port must be 1 to 65535, or *");
    *port = (uint32_t)number;
    return 0;
}

static char *strip_brackets(char *host)
{
    char *end = strchr(host, ']');

    if (*host != '[' || !end || (end[1] && end[1] != '/') || !strchr(host, ':'))
        return host;
    memmove(end, end + 1, strlen(end));
    return host + 1;
}

static int parse_prefix(const char *address, const char *prefix, struct allow_rule *rule)
{
    unsigned bits = strchr(address, ':') ? ADDRESS_BITS : IPV4_BITS;
    uint64_t length = bits;

    if (prefix && text_to_uint(prefix, bits, &length) < 0)
        return error_new("the prefix must be 0 to %u", bits);
    rule->kind = ALLOW_RANGE;
    rule->prefix = ADDRESS_BITS - bits + (unsigned)length;
    for (unsigned bit = rule->prefix; bit < ADDRESS_BITS; bit++)
        rule->network.s6_addr[bit / 8] &= (uint8_t) ~(0x80U >> bit % 8);
    return 0;
}

static int parse_host(char *text, struct allow_rule *rule)
{
    char *prefix = text, *host = strsep(&prefix, "/");

    if (address_parse(host, &rule->network))
        return parse_prefix(host, prefix, rule);
    rule->network = in6addr_any;
    if (text_equal(host, "*") && !prefix) {
        rule->kind = ALLOW_ANY;
        return 0;
    }
    rule->kind = text_after(host, "*.") ? ALLOW_SUBDOMAINS : ALLOW_NAME;
    rule->name = text_after(host, "*.") ?: host;
    if (prefix || !name_is_valid(rule->name))
        return error_new("use a name (in ASCII), *.name, *, an address or a CIDR range, each with "
                         "an optional :port or :*");
    if (text_ends_with(host, "."))
        host[strlen(host) - 1] = '\0';
    return 0;
}

int allow_parse(const char *entry, struct allow_rule *rule)
{
    struct allow_rule parsed = {.port = ALLOW_WEB_PORTS};
    char *text = text_trim(entry);

    for (char *at = text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    char *host = strip_scheme(text, &parsed.port);
    if (!host || take_port(host, &parsed.port) < 0 || parse_host(strip_brackets(host), &parsed) < 0)
        return error_wrap("\"%.80s\" is not a destination", entry);
    *rule = parsed;
    return 0;
}

int allow_parse_list(string_list entries, allow_list *rules)
{
    allow_list parsed = {0};
    struct allow_rule rule;

    FOR_EACH(entry, entries) {
        if (allow_parse(*entry, &rule) < 0)
            return -1;
        LIST_APPEND(parsed, rule);
    }
    *rules = parsed;
    return 0;
}

const char *address_format(const struct in6_addr *address)
{
    char text[INET6_ADDRSTRLEN];
    bool ipv4 = IN6_IS_ADDR_V4MAPPED(address);

    return arena_strdup(inet_ntop(ipv4 ? AF_INET : AF_INET6, address->s6_addr + (ipv4 ? 12 : 0),
                                  text, sizeof(text)));
}

static const char *format_range(const struct allow_rule *rule)
{
    bool ipv4 = IN6_IS_ADDR_V4MAPPED(&rule->network);
    const char *address = arena_printf(ipv4 || rule->port == ALLOW_WEB_PORTS ? "%s" : "[%s]",
                                       address_format(&rule->network));

    if (rule->prefix == ADDRESS_BITS)
        return address;
    return arena_printf("%s/%u", address, rule->prefix - (ipv4 ? ADDRESS_BITS - IPV4_BITS : 0));
}

const char *allow_format(const struct allow_rule *rule)
{
    const char *host = rule->name;

    if (rule->kind == ALLOW_ANY)
        host = "*";
    else if (rule->kind == ALLOW_SUBDOMAINS)
        host = arena_printf("*.%s", rule->name);
    else if (rule->kind == ALLOW_RANGE)
        host = format_range(rule);
    if (rule->port == ALLOW_WEB_PORTS)
        return host;
    if (rule->port == ALLOW_ALL_PORTS)
        return arena_printf("%s:*", host);
    return arena_printf("%s:%u", host, rule->port);
}

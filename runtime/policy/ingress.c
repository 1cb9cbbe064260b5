#include "policy/ingress.h"

#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "policy/allow.h"
#include "policy/units.h"

enum { ENTRY_SIZE = INET6_ADDRSTRLEN + sizeof("[]:65535:65535") };

static bool parse_port(const char *text, uint16_t *port)
{
    uint64_t number;

    if (!count_parse(text, &number) || number < 1 || number > UINT16_MAX)
        return false;
    *port = (uint16_t)number;
    return true;
}

/* Cuts "a.b.c.d:" or "[IPv6]:" off the front. NULL if what stands there is no address. */
static char *take_address(char *text, struct ingress_rule *rule)
{
    bool bracketed = *text == '[';
    char *end = strstr(text, bracketed ? "]:" : ":");

    if (!end || (!bracketed && !memchr(text, '.', (size_t)(end - text))))
        return text;
    *end = '\0';
    rule->has_address = true;
    return address_parse(text + bracketed, &rule->address) ? end + 1 + bracketed : NULL;
}

bool ingress_parse(const char *entry, struct ingress_rule *rule)
{
    size_t size = strlen(entry) - (text_ends_with(entry, "/tcp") ? strlen("/tcp") : 0);
    char text[ENTRY_SIZE];

    if (size >= sizeof(text))
        return false;
    *rule = (struct ingress_rule){0};
    *(char *)mempcpy(text, entry, size) = '\0';
    char *port = take_address(text, rule), *host_port = strsep(&port, ":");

    return host_port && parse_port(host_port, &rule->host_port) &&
           parse_port(port ?: host_port, &rule->port);
}

const char *ingress_format(const struct ingress_rule *rule)
{
    const char *ports = rule->host_port == rule->port
                            ? arena_printf("%u", rule->port)
                            : arena_printf("%u:%u", rule->host_port, rule->port);

    if (!rule->has_address)
        return ports;
    return arena_printf(IN6_IS_ADDR_V4MAPPED(&rule->address) ? "%s:%s" : "[%s]:%s",
                        address_format(&rule->address), ports);
}

/* An entry with no address may mean loopback alone, so it covers no other. */
static bool covers_address(const struct ingress_rule *wide, const struct ingress_rule *narrow)
{
    const char *address = address_format(&narrow->address);

    if (!narrow->has_address)
        return !wide->has_address;
    if (!wide->has_address)
        return text_equal(address, "127.0.0.1") || text_equal(address, "::1");
    return IN6_ARE_ADDR_EQUAL(&wide->address, &narrow->address) ||
           text_equal(address_format(&wide->address), strchr(address, ':') ? "::" : "0.0.0.0");
}

bool ingress_covers(const char *wide, const char *narrow)
{
    struct ingress_rule outer, inner;

    return ingress_parse(wide, &outer) && ingress_parse(narrow, &inner) &&
           outer.host_port == inner.host_port && outer.port == inner.port &&
           covers_address(&outer, &inner);
}

#include "base/snmp.h"

#include <stdlib.h>
#include <string.h>

/* snmp has a line of names, and under it a line of their values. */
uint64_t snmp_counter(const char *text, const char *name)
{
    const char *found = strstr(text, name), *value = found ? strchr(found, '\n') : NULL;

    for (const char *at = found; value && at > text && *at != '\n'; at--)
        if (*at == ' ')
            value = strchr(value + 1, ' ');
    return value ? strtoull(value, NULL, 10) : 0;
}

/* snmp6 has a name and its value on each line. */
static uint64_t ipv6_counter(const char *text, const char *name)
{
    const char *found = strstr(text, name);

    return found ? strtoull(found + strlen(name), NULL, 10) : 0;
}

uint64_t snmp_undeliverable(const char *ipv4, const char *ipv6)
{
    return snmp_counter(ipv4, " OutNoRoutes") + snmp_counter(ipv4, " NoPorts") +
           ipv6_counter(ipv6, "Ip6OutNoRoutes") + ipv6_counter(ipv6, "Udp6NoPorts");
}

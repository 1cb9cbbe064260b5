/* The counters of a network namespace. */
#pragma once

#include <stdint.h>

/* How many packets had no route or no listening UDP port, by the text of /proc/net/snmp and snmp6.
 */
uint64_t snmp_undeliverable(const char *ipv4, const char *ipv6);
/* One from the text of /proc/net/snmp, by its name with a space before it. */
uint64_t snmp_counter(const char *text, const char *name);

/* The counters of a network namespace. */
#pragma once

#include <stdint.h>

/* How many packets had no route or no listening UDP port, by the text of /proc/net/snmp and snmp6.
 */
uint64_t snmp_undeliverable(const char *ipv4, const char *ipv6);

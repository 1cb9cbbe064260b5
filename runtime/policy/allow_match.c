/* What the entries of `allow` reach, and how two lists of them compare. */
#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "policy/allow.h"

enum { NAME_LIMIT = 253, LABEL_LIMIT = 63, MAPPED_PREFIX = 96 };

bool address_parse(const char *text, struct in6_addr *address)
{
    *address = (struct in6_addr){.s6_addr = {[10] = 0xff, [11] = 0xff}};
    return inet_pton(AF_INET, text, &address->s6_addr[12]) == 1 ||
           inet_pton(AF_INET6, text, address) == 1;
}

static bool same_bits(const uint8_t *left, const uint8_t *right, unsigned bits)
{
    unsigned bytes = bits / 8, rest = bits % 8;

    return memcmp(left, right, bytes) == 0 &&
           (rest == 0 || (left[bytes] ^ right[bytes]) >> (8 - rest) == 0);
}

bool address_within(const struct in6_addr *address, const struct in6_addr *network, unsigned prefix)
{
    return same_bits(address->s6_addr, network->s6_addr, prefix);
}

static bool ipv4_is_public(const uint8_t *address)
{
    static const struct {
        uint8_t network[4];
        unsigned prefix;
    } closed[] = {
        {{0}, 8},        {{10}, 8},         {{100, 64}, 10},  {{127}, 8},      {{169, 254}, 16},
        {{172, 16}, 12}, {{192, 0, 0}, 24}, {{192, 168}, 16}, {{198, 18}, 15}, {{224}, 3},
    };

    FOR_EACH_IN_ARRAY(range, closed)
        if (same_bits(address, range->network, range->prefix))
            return false;
    return true;
}

bool address_is_public(const struct in6_addr *address)
{
    static const uint8_t nat64[12] = {0, 0x64, 0xff, 0x9b}, six_to_four[] = {0x20, 0x02},
                         teredo[4] = {0x20, 0x01}, global[] = {0x20};
    const uint8_t *bytes = address->s6_addr;

    if (IN6_IS_ADDR_V4MAPPED(address) || same_bits(bytes, nat64, 96))
        return ipv4_is_public(bytes + 12);
    if (same_bits(bytes, six_to_four, 16))
        return ipv4_is_public(bytes + 2);
    return same_bits(bytes, global, 3) && !same_bits(bytes, teredo, 32);
}

bool address_is_private(const struct in6_addr *address)
{
    /* The first that matches decides. The metadata servers are Alibaba's, Amazon's and Google's. */
    static const struct {
        const char *network;
        unsigned prefix;
        bool private;
    } ranges[] = {
        {"100.100.100.200", 128, false}, {"fd00:ec2::", 32, false}, {"fd20:ce::254", 128, false},
        {"10.0.0.0", 104, true},         {"172.16.0.0", 108, true}, {"192.168.0.0", 112, true},
        {"100.64.0.0", 106, true},       {"fc00::", 7, true},
    };
    struct in6_addr network;

    FOR_EACH_IN_ARRAY(range, ranges)
        if (address_parse(range->network, &network) &&
            address_within(address, &network, range->prefix))
            return range->private;
    return false;
}

static size_t length_without_dot(const char *name)
{
    size_t length = strlen(name);

    return length - (length && name[length - 1] == '.');
}

/* Resolvers read "127.1" and "0x7f000001" as addresses. */
static bool label_is_number(const char *label, size_t length)
{
    if (strncasecmp(label, "0x", 2) == 0)
        return strspn(label + 2, "0123456789abcdefABCDEF") == length - 2;
    return strspn(label, "0123456789") == length;
}

bool name_is_valid(const char *name)
{
    size_t length = length_without_dot(name), label = 0;

    if (length > NAME_LIMIT)
        return false;
    for (size_t i = 0; i < length; i++) {
        unsigned char letter = (unsigned char)name[i];

        if (letter == '.' && label)
            label = 0;
        else if (!(isalnum(letter) || letter == '-' || letter == '_') || ++label > LABEL_LIMIT)
            return false;
    }
    return label && !label_is_number(name + length - label, label);
}

static bool has_port(const struct allow_rule *rule, uint32_t port)
{
    return rule->port == port || rule->port == ALLOW_ALL_PORTS ||
           (rule->port == ALLOW_WEB_PORTS && (port == 80 || port == 443));
}

static bool has_name(const struct allow_rule *rule, const char *name)
{
    if (rule->kind == ALLOW_ANY || rule->kind == ALLOW_RANGE)
        return rule->kind == ALLOW_ANY;
    size_t length = length_without_dot(name), suffix = strlen(rule->name);
    if (length < suffix || strncasecmp(name + length - suffix, rule->name, suffix) != 0)
        return false;
    if (rule->kind == ALLOW_NAME)
        return length == suffix;
    return length > suffix && name[length - suffix - 1] == '.';
}

/* An IPv6 range such as ::/0 holds no IPv4 address. */
static bool has_address(const struct allow_rule *rule, const struct in6_addr *address)
{
    return rule->kind == ALLOW_RANGE && address_within(address, &rule->network, rule->prefix) &&
           (rule->prefix >= MAPPED_PREFIX || !IN6_IS_ADDR_V4MAPPED(address));
}

bool allow_has_name(allow_list rules, const char *name)
{
    FOR_EACH(rule, rules)
        if (has_name(rule, name))
            return name_is_valid(name);
    return false;
}

bool allow_matches_name(allow_list rules, const char *name, uint16_t port)
{
    FOR_EACH(rule, rules)
        if (port && has_port(rule, port) && has_name(rule, name))
            return name_is_valid(name);
    return false;
}

bool allow_matches_address(allow_list rules, const struct in6_addr *address, uint16_t port)
{
    FOR_EACH(rule, rules)
        if (port && has_port(rule, port) && has_address(rule, address))
            return true;
    return false;
}

bool allow_matches_any(allow_list rules, uint16_t port)
{
    FOR_EACH(rule, rules)
        if (port && has_port(rule, port) && rule->kind == ALLOW_ANY)
            return true;
    return false;
}

static bool covers_hosts(const struct allow_rule *wide, const struct allow_rule *narrow)
{
    switch (narrow->kind) {
    case ALLOW_NAME:
        return has_name(wide, narrow->name);
    case ALLOW_SUBDOMAINS:
        return wide->kind == ALLOW_ANY ||
               (wide->kind == ALLOW_SUBDOMAINS &&
                (strcmp(wide->name, narrow->name) == 0 || has_name(wide, narrow->name)));
    case ALLOW_ANY:
        return wide->kind == ALLOW_ANY;
    case ALLOW_RANGE:
        return wide->prefix <= narrow->prefix && has_address(wide, &narrow->network);
    }
    return false;
}

static bool covered(const struct allow_rule *narrow, uint32_t port, allow_list wide)
{
    FOR_EACH(rule, wide)
        if (has_port(rule, port) && covers_hosts(rule, narrow))
            return true;
    return false;
}

static bool rule_within(const struct allow_rule *rule, allow_list wide)
{
    if (rule->port == ALLOW_WEB_PORTS)
        return covered(rule, 80, wide) && covered(rule, 443, wide);
    return covered(rule, rule->port, wide);
}

bool allow_within(allow_list narrow, allow_list wide)
{
    FOR_EACH(rule, narrow)
        if (!rule_within(rule, wide))
            return false;
    return true;
}

/* Two sets of hosts, like two sets of ports, are either nested or apart. */
static bool overlap(const struct allow_rule *left, const struct allow_rule *right,
                    struct allow_rule *both)
{
    if (!has_port(left, right->port) && !has_port(right, left->port))
        return false;
    if (covers_hosts(left, right))
        *both = *right;
    else if (covers_hosts(right, left))
        *both = *left;
    else
        return false;
    both->port = has_port(left, right->port) ? right->port : left->port;
    return true;
}

allow_list allow_intersect(allow_list left, allow_list right)
{
    allow_list common = {0};
    struct allow_rule both;

    FOR_EACH(one, left)
        FOR_EACH(other, right)
            if (common.count < ALLOW_INTERSECTION_LIMIT && overlap(one, other, &both) &&
                !rule_within(&both, common))
                LIST_APPEND(common, both);
    return common;
}

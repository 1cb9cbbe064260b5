#include "gateway/nftables.h"

#include <libnftnl/chain.h>
#include <libnftnl/common.h>
#include <libnftnl/expr.h>
#include <libnftnl/rule.h>
#include <libnftnl/table.h>
#include <linux/netfilter/nf_tables.h>
#include <netinet/udp.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/library.h"
#include "base/list.h"
#include "linux/netlink.h"

#define TABLE_NAME "agentsbx"

/* A batch must fit in a netlink socket's default buffer. */
enum { BATCH_LIMIT = 192 * 1024, MESSAGE_LIMIT = 8192 };

static LAZY(nftnl_batch_begin);
static LAZY(nftnl_batch_end);
static LAZY(nftnl_nlmsg_build_hdr);
static LAZY(nftnl_table_alloc);
static LAZY(nftnl_table_set_str);
static LAZY(nftnl_table_nlmsg_build_payload);
static LAZY(nftnl_table_free);
static LAZY(nftnl_chain_alloc);
static LAZY(nftnl_chain_set_str);
static LAZY(nftnl_chain_set_u32);
static LAZY(nftnl_chain_nlmsg_build_payload);
static LAZY(nftnl_chain_free);
static LAZY(nftnl_rule_alloc);
static LAZY(nftnl_rule_set_str);
static LAZY(nftnl_rule_add_expr);
static LAZY(nftnl_rule_nlmsg_build_payload);
static LAZY(nftnl_rule_free);
static LAZY(nftnl_expr_alloc);
static LAZY(nftnl_expr_set);
static LAZY(nftnl_expr_set_u32);

static struct {
    const struct ip_family *family; /* whose AF_ number is also its NFPROTO_ one */
    const char *chain;
    struct nftnl_rule *rule;
    char *bytes;
    size_t size;
    struct nlmsghdr *last;
} batch;

int nftables_load(void)
{
    static const struct library_symbol symbols[] = {
        LAZY_SYMBOL(nftnl_batch_begin),     LAZY_SYMBOL(nftnl_batch_end),
        LAZY_SYMBOL(nftnl_nlmsg_build_hdr), LAZY_SYMBOL(nftnl_table_alloc),
        LAZY_SYMBOL(nftnl_table_set_str),   LAZY_SYMBOL(nftnl_table_nlmsg_build_payload),
        LAZY_SYMBOL(nftnl_table_free),      LAZY_SYMBOL(nftnl_chain_alloc),
        LAZY_SYMBOL(nftnl_chain_set_str),   LAZY_SYMBOL(nftnl_chain_nlmsg_build_payload),
        LAZY_SYMBOL(nftnl_chain_set_u32),   LAZY_SYMBOL(nftnl_chain_free),
        LAZY_SYMBOL(nftnl_rule_alloc),      LAZY_SYMBOL(nftnl_rule_set_str),
        LAZY_SYMBOL(nftnl_rule_add_expr),   LAZY_SYMBOL(nftnl_rule_nlmsg_build_payload),
        LAZY_SYMBOL(nftnl_rule_free),       LAZY_SYMBOL(nftnl_expr_alloc),
        LAZY_SYMBOL(nftnl_expr_set),        LAZY_SYMBOL(nftnl_expr_set_u32),
    };

    return library_load("libnftnl.so.11", "libnftnl11", symbols, ARRAY_SIZE(symbols));
}

/* Aborts when libnftnl is out of memory, as the arena does. */
static void *made(void *object)
{
    if (!object)
        abort();
    return object;
}

/* A batch that is full stops growing, and the commit refuses it. */
static char *next_message(void)
{
    if (batch.size < BATCH_LIMIT)
        batch.size += batch.last->nlmsg_len;
    return batch.bytes + batch.size;
}

static struct nlmsghdr *add_message(uint16_t type, uint16_t flags)
{
    batch.last =
        lazy_nftnl_nlmsg_build_hdr(next_message(), type, (uint16_t)batch.family->domain, flags, 0);
    return batch.last;
}

void nftables_begin_table(const struct ip_family *family)
{
    struct nftnl_table *table = made(lazy_nftnl_table_alloc());

    batch.family = family;
    batch.bytes = arena_alloc(BATCH_LIMIT + MESSAGE_LIMIT);
    batch.size = 0;
    batch.last = lazy_nftnl_batch_begin(batch.bytes, 0);
    lazy_nftnl_table_set_str(table, NFTNL_TABLE_NAME, TABLE_NAME);
    lazy_nftnl_table_nlmsg_build_payload(add_message(NFT_MSG_NEWTABLE, NLM_F_CREATE), table);
    lazy_nftnl_table_free(table);
    /* A rule that names only its table stands for all of that table's. */
    batch.rule = made(lazy_nftnl_rule_alloc());
    lazy_nftnl_rule_set_str(batch.rule, NFTNL_RULE_TABLE, TABLE_NAME);
    lazy_nftnl_rule_nlmsg_build_payload(add_message(NFT_MSG_DELRULE, 0), batch.rule);
    lazy_nftnl_rule_free(batch.rule);
}

void nftables_begin_chain(const char *name, const char *type, uint32_t hook, int32_t priority)
{
    struct nftnl_chain *chain = made(lazy_nftnl_chain_alloc());

    batch.chain = name;
    lazy_nftnl_chain_set_str(chain, NFTNL_CHAIN_TABLE, TABLE_NAME);
    lazy_nftnl_chain_set_str(chain, NFTNL_CHAIN_NAME, name);
    lazy_nftnl_chain_set_str(chain, NFTNL_CHAIN_TYPE, type);
    lazy_nftnl_chain_set_u32(chain, NFTNL_CHAIN_HOOKNUM, hook);
    lazy_nftnl_chain_set_u32(chain, NFTNL_CHAIN_PRIO, (uint32_t)priority);
    lazy_nftnl_chain_nlmsg_build_payload(add_message(NFT_MSG_NEWCHAIN, NLM_F_CREATE), chain);
    lazy_nftnl_chain_free(chain);
}

int nftables_commit(void)
{
    /* Never closed: that would wait for the kernel to finish with the batch, 10 ms or more. */
    int netlink = netlink_open(NETLINK_NETFILTER);

    if (netlink < 0)
        return -1;
    batch.last->nlmsg_flags |= NLM_F_ACK;
    batch.last = lazy_nftnl_batch_end(next_message(), 0);
    if (batch.size >= BATCH_LIMIT)
        return error_new("allow has too many loopback entries: use a range, or :* for the port");
    if (netlink_ask_batch(netlink, batch.bytes, batch.size + batch.last->nlmsg_len) == 0)
        return 0;

    int cause = errno;
    error_new("the kernel refused its nftables rules (errno %d): it needs " NFTABLES_MODULES,
              cause);
    return error_renumber(cause);
}

void nftables_begin_rule(void)
{
    batch.rule = made(lazy_nftnl_rule_alloc());
    lazy_nftnl_rule_set_str(batch.rule, NFTNL_RULE_TABLE, TABLE_NAME);
    lazy_nftnl_rule_set_str(batch.rule, NFTNL_RULE_CHAIN, batch.chain);
}

struct attribute {
    uint16_t type;
    uint32_t value;
};

/* The attributes end with a zeroed one. */
static struct nftnl_expr *add_expression(const char *name, const struct attribute *attributes)
{
    struct nftnl_expr *expression = made(lazy_nftnl_expr_alloc(name));

    for (; attributes->type; attributes++)
        lazy_nftnl_expr_set_u32(expression, attributes->type, attributes->value);
    lazy_nftnl_rule_add_expr(batch.rule, expression);
    return expression;
}

#define EXPRESSION(name, ...) add_expression(name, (const struct attribute[]){__VA_ARGS__, {0}})

static void load_constant(uint32_t target, const void *bytes, uint32_t size)
{
    lazy_nftnl_expr_set(EXPRESSION("immediate", {NFTNL_EXPR_IMM_DREG, target}), NFTNL_EXPR_IMM_DATA,
                        bytes, size);
}

static void load_payload(uint32_t base, uint32_t offset, uint32_t size)
{
    EXPRESSION("payload", {NFTNL_EXPR_PAYLOAD_DREG, NFT_REG_1}, {NFTNL_EXPR_PAYLOAD_BASE, base},
               {NFTNL_EXPR_PAYLOAD_OFFSET, offset}, {NFTNL_EXPR_PAYLOAD_LEN, size});
}

static void compare(uint32_t operation, const void *bytes, uint32_t size)
{
    lazy_nftnl_expr_set(
        EXPRESSION("cmp", {NFTNL_EXPR_CMP_SREG, NFT_REG_1}, {NFTNL_EXPR_CMP_OP, operation}),
        NFTNL_EXPR_CMP_DATA, bytes, size);
}

void nftables_match_protocol(uint8_t protocol)
{
    EXPRESSION("meta", {NFTNL_EXPR_META_DREG, NFT_REG_1}, {NFTNL_EXPR_META_KEY, NFT_META_L4PROTO});
    compare(NFT_CMP_EQ, &protocol, sizeof(protocol));
}

void nftables_match_address(enum packet_end end, const struct in6_addr *network, unsigned prefix)
{
    const struct ip_family *family = batch.family;
    struct in6_addr first = *network, last = *network;

    for (unsigned bit = prefix; bit < sizeof(*network) * 8; bit++) {
        first.s6_addr[bit / 8] &= (uint8_t) ~(0x80U >> bit % 8);
        last.s6_addr[bit / 8] |= (uint8_t)(0x80U >> bit % 8);
    }
    load_payload(NFT_PAYLOAD_NETWORK_HEADER,
                 end == PACKET_SOURCE ? family->source_offset : family->destination_offset,
                 family->size);
    compare(NFT_CMP_GTE, ip_bytes(&first), family->size);
    compare(NFT_CMP_LTE, ip_bytes(&last), family->size);
}

/* The same in TCP. */
static uint32_t port_offset(enum packet_end end)
{
    return end == PACKET_SOURCE ? offsetof(struct udphdr, source) : offsetof(struct udphdr, dest);
}

void nftables_match_port(enum packet_end end, uint16_t port)
{
    load_payload(NFT_PAYLOAD_TRANSPORT_HEADER, port_offset(end), sizeof(port));
    compare(NFT_CMP_EQ, &(uint16_t){htons(port)}, sizeof(port));
}

void nftables_match_socket(uint32_t property, bool value)
{
    EXPRESSION("socket", {NFTNL_EXPR_SOCKET_DREG, NFT_REG_1}, {NFTNL_EXPR_SOCKET_KEY, property});
    compare(NFT_CMP_EQ, &(uint8_t){value}, sizeof(uint8_t));
}

void nftables_notrack(void)
{
    add_expression("notrack", &(struct attribute){0});
}

void nftables_snat_port(uint16_t port)
{
    load_constant(NFT_REG_1, &(uint16_t){htons(port)}, sizeof(port));
    EXPRESSION("nat", {NFTNL_EXPR_NAT_TYPE, NFT_NAT_SNAT},
               {NFTNL_EXPR_NAT_FAMILY, (uint32_t)batch.family->domain},
               {NFTNL_EXPR_NAT_REG_PROTO_MIN, NFT_REG_1});
}

static void load_target(struct endpoint target)
{
    load_constant(NFT_REG_1, ip_bytes(&target.address), batch.family->size);
    load_constant(NFT_REG_2, &(uint16_t){htons(target.port)}, sizeof(target.port));
}

void nftables_dnat(struct endpoint target)
{
    load_target(target);
    EXPRESSION("nat", {NFTNL_EXPR_NAT_TYPE, NFT_NAT_DNAT},
               {NFTNL_EXPR_NAT_FAMILY, (uint32_t)batch.family->domain},
               {NFTNL_EXPR_NAT_REG_ADDR_MIN, NFT_REG_1}, {NFTNL_EXPR_NAT_REG_PROTO_MIN, NFT_REG_2});
}

void nftables_tproxy(struct endpoint target)
{
    load_target(target);
    EXPRESSION("tproxy", {NFTNL_EXPR_TPROXY_FAMILY, (uint32_t)batch.family->domain},
               {NFTNL_EXPR_TPROXY_REG_ADDR, NFT_REG_1}, {NFTNL_EXPR_TPROXY_REG_PORT, NFT_REG_2});
}

void nftables_log(uint16_t group)
{
    /* A threshold of one packet: the kernel would else gather them for up to a second. */
    struct nftnl_expr *log = add_expression("log", &(struct attribute){0});

    lazy_nftnl_expr_set(log, NFTNL_EXPR_LOG_GROUP, &group, sizeof(group));
    lazy_nftnl_expr_set(log, NFTNL_EXPR_LOG_QTHRESHOLD, &(uint16_t){1}, sizeof(uint16_t));
}

void nftables_reject(uint8_t code)
{
    lazy_nftnl_expr_set(EXPRESSION("reject", {NFTNL_EXPR_REJECT_TYPE, NFT_REJECT_ICMP_UNREACH}),
                        NFTNL_EXPR_REJECT_CODE, &code, sizeof(code));
}

void nftables_end_rule(uint32_t verdict)
{
    EXPRESSION("immediate", {NFTNL_EXPR_IMM_DREG, NFT_REG_VERDICT},
               {NFTNL_EXPR_IMM_VERDICT, verdict});
    lazy_nftnl_rule_nlmsg_build_payload(add_message(NFT_MSG_NEWRULE, NLM_F_CREATE | NLM_F_APPEND),
                                        batch.rule);
    lazy_nftnl_rule_free(batch.rule);
}

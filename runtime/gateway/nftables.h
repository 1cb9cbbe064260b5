/* Writes one nftables table, through libnftnl. A rule is begun, given its matches and actions in
 * order, and ended with a verdict. Nothing takes effect, or fails, before the commit. */
#pragma once

#include "gateway/endpoint.h"

/* All that the gateway cannot do without, as modprobe takes them. */
#define NFTABLES_MODULES "nf_tables nft_chain_nat nft_nat nft_log nfnetlink_log nft_reject_ipv6"

int nftables_load(void);

/* It replaces the rules that the table had. */
void nftables_begin_table(const struct ip_family *family);
/* The rules that follow go in this chain. `hook` is an NF_INET_ one. */
void nftables_begin_chain(const char *name, const char *type, uint32_t hook, int32_t priority);
/* ENOENT if the kernel lacks one of the matches or actions. */
int nftables_commit(void);

enum packet_end { PACKET_SOURCE, PACKET_DESTINATION };

void nftables_begin_rule(void);
void nftables_match_protocol(uint8_t protocol);
/* The prefix is of 128 bits. */
void nftables_match_address(enum packet_end end, const struct in6_addr *network, unsigned prefix);
void nftables_match_port(enum packet_end end, uint16_t port);
/* There is a socket to take the packet, and an NFT_SOCKET_ property of it has this value. */
void nftables_match_socket(uint32_t property, bool value);

void nftables_notrack(void);
void nftables_snat_port(uint16_t port);
void nftables_dnat(struct endpoint target);
void nftables_tproxy(struct endpoint target);
void nftables_log(uint16_t group);
/* Drops, and answers with an ICMP "unreachable" of this code. */
void nftables_reject(uint8_t code);
/* NF_ACCEPT or NF_DROP. */
void nftables_end_rule(uint32_t verdict);

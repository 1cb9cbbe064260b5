/* The rules that lead the inner namespace's traffic to the gateway. They grant nothing: without
 * them the namespace still holds only loopback.
 *
 *   TCP to the outside          goes to the gateway
 *   UDP to port 53 outside      goes to the gateway
 *   all else to the outside     is logged and dropped, so that sending fails at once
 *   port 53 on loopback, and
 *   loopback entries of allow   go to the workload's own server if there is one, else the gateway
 *
 * The sandbox's own addresses count as loopback, except on port 53. Only nft_socket can tell
 * whether the workload has a server, so without it, or nft_tproxy, the last row always goes to the
 * gateway.
 */
#pragma once

#include "gateway/endpoint.h"
#include "policy/allow.h"

/* Replaces any earlier rules, in one step. */
int firewall_install(const struct ip_family *family, allow_list rules, address_list own);

/* The gateway's helper in the inner namespace. A process without privilege can't call setns, so a
 * child goes in, sets up the routes and firewall, and hands out sockets that belong there. It
 * stays, confined like the gateway, only if `ingress` will need more of them. It parses nothing. */
#pragma once

#include "gateway/endpoint.h"
#include "gateway/settings.h"
#include "policy/allow.h"

/* Those for IPv6 are -1 where it is switched off. */
struct inner_sockets {
    int tcp[IP_FAMILIES], udp[IP_FAMILIES];
    int drops;
};

/* Two steps of netns_helper_start, for a caller in the inner namespace. Safe to repeat. */
int netns_helper_lay_routes(void);
int netns_helper_set_firewall(const struct gateway_settings *settings);

/* EALREADY if the gateway's port is taken there. */
int netns_helper_start(const struct gateway_settings *settings, struct inner_sockets *sockets);

/* A TCP socket for dialling the workload, or -1 with errno set. Its address is not a loopback one,
 * which servers tend to trust. */
int netns_helper_socket(const struct ip_family *family);

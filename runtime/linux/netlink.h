/* The one netlink client, for addresses, routes, links and netfilter. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#include <linux/rtnetlink.h>

struct netlink_request {
    struct nlmsghdr header;
    char payload[128];
};

typedef void netlink_handler(struct nlmsghdr *message, void *context);

/* A socket that stays with the network namespace that we are in now. It never blocks. */
int netlink_open(int protocol);

/* `header` is the family's own, such as a struct rtmsg. */
struct netlink_request netlink_request(uint16_t type, uint16_t flags, const void *header,
                                       size_t size);
void netlink_put(struct netlink_request *request, uint16_t type, const void *bytes, size_t size);
/* The first attribute of a type, after a family's header of that size, or NULL. */
struct rtattr *netlink_attribute(struct nlmsghdr *message, size_t header_size, uint16_t type);

/* These three set errno on failure and record no error. `handle` may be NULL. */

/* Sends a request, and reads replies up to the acknowledgement or the end of the dump. */
int netlink_ask(int fd, const struct nlmsghdr *request, netlink_handler *handle, void *context);
/* The same for several messages, of which only the last may have NLM_F_ACK. */
int netlink_ask_batch(int fd, const void *messages, size_t size);
/* Reads one datagram. 1 if more replies are to come. */
int netlink_receive(int fd, netlink_handler *handle, void *context);

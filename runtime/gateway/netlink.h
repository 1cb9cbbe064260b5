/* Netlink, through libmnl. */
#pragma once

#include <libmnl/libmnl.h>

#include "base/library.h"

enum { NETLINK_BUFFER_SIZE = 8192 };
#define NETLINK_BUFFER(name) _Alignas(struct nlmsghdr) char name[NETLINK_BUFFER_SIZE]

extern LAZY(mnl_attr_put);
extern LAZY(mnl_attr_put_u32);
extern LAZY(mnl_attr_parse);
extern LAZY(mnl_cb_run);

int netlink_load(void);
/* A socket that stays with the network namespace that we are in now. */
int netlink_open(int protocol);

/* Starts a request in a buffer, with a copy of the family's own header. */
struct nlmsghdr *netlink_begin(void *buffer, uint16_t type, uint16_t flags, const void *header,
                               size_t size);
/* Sends messages, of which only the last may ask for an answer, and reads that answer or the first
 * error. `on_answer` may be NULL. A failure sets errno and records no error. */
int netlink_ask(int fd, const void *messages, size_t size, mnl_cb_t on_answer, void *data);

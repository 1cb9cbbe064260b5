#include "gateway/netlink.h"

#include <string.h>

#include "base/error.h"
#include "base/list.h"

LAZY(mnl_attr_put);
LAZY(mnl_attr_put_u32);
LAZY(mnl_attr_parse);
LAZY(mnl_cb_run);
static LAZY(mnl_nlmsg_put_header);
static LAZY(mnl_nlmsg_put_extra_header);

int netlink_load(void)
{
    static const struct library_symbol symbols[] = {
        LAZY_SYMBOL(mnl_attr_put),         LAZY_SYMBOL(mnl_attr_put_u32),
        LAZY_SYMBOL(mnl_attr_parse),       LAZY_SYMBOL(mnl_cb_run),
        LAZY_SYMBOL(mnl_nlmsg_put_header), LAZY_SYMBOL(mnl_nlmsg_put_extra_header),
    };

    return library_load("libmnl.so.0", "libmnl0", symbols, ARRAY_SIZE(symbols));
}

int netlink_open(int protocol)
{
    /* The kernel answers within the call that asks, so there is never cause to wait. */
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol);

    return fd < 0 ? error_errno("open a netlink socket") : fd;
}

struct nlmsghdr *netlink_begin(void *buffer, uint16_t type, uint16_t flags, const void *header,
                               size_t size)
{
    struct nlmsghdr *message = lazy_mnl_nlmsg_put_header(buffer);

    message->nlmsg_type = type;
    message->nlmsg_flags = NLM_F_REQUEST | flags;
    memcpy(lazy_mnl_nlmsg_put_extra_header(message, size), header, size);
    return message;
}

int netlink_ask(int fd, const void *messages, size_t size, mnl_cb_t on_answer, void *data)
{
    NETLINK_BUFFER(answer);

    if (send(fd, messages, size, 0) < 0)
        return -1;
    ssize_t length = recv(fd, answer, sizeof(answer), 0);
    if (length < 0 || lazy_mnl_cb_run(answer, (size_t)length, 0, 0, on_answer, data) < 0)
        return -1;
    return 0;
}

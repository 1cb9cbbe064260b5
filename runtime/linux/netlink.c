#include "linux/netlink.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* The kernel's NLMSG_GOODSIZE is at most this. */
enum { DATAGRAM_SIZE = 8192 };

int netlink_open(int protocol)
{
    /* The kernel queues its reply during the send, so no read has to wait. */
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol);

    return fd < 0 ? error_errno("open a netlink socket") : fd;
}

static void append(struct netlink_request *request, const void *bytes, size_t size)
{
    size_t used = request->header.nlmsg_len - NLMSG_HDRLEN;

    if (size > sizeof(request->payload) - used)
        abort();
    memcpy(request->payload + used, bytes, size);
    request->header.nlmsg_len += NLMSG_ALIGN(size);
}

struct netlink_request netlink_request(uint16_t type, uint16_t flags, const void *header,
                                       size_t size)
{
    struct netlink_request request = {.header = {.nlmsg_len = NLMSG_HDRLEN,
                                                 .nlmsg_type = type,
                                                 .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags}};

    append(&request, header, size);
    return request;
}

void netlink_put(struct netlink_request *request, uint16_t type, const void *bytes, size_t size)
{
    append(request, &(struct rtattr){(uint16_t)RTA_LENGTH(size), type}, sizeof(struct rtattr));
    append(request, bytes, size);
}

struct rtattr *netlink_attribute(struct nlmsghdr *message, size_t header_size, uint16_t type)
{
    struct rtattr *at = (struct rtattr *)((char *)message + NLMSG_SPACE(header_size));

    for (int left = (int)NLMSG_PAYLOAD(message, header_size); RTA_OK(at, left);
         at = RTA_NEXT(at, left))
        if (at->rta_type == type)
            return at;
    return NULL;
}

int netlink_receive(int fd, netlink_handler *handle, void *context)
{
    _Alignas(struct nlmsghdr) char datagram[DATAGRAM_SIZE];
    ssize_t left = recv(fd, datagram, sizeof(datagram), 0);

    if (left < 0)
        return -1;
    for (struct nlmsghdr *at = (struct nlmsghdr *)datagram; NLMSG_OK(at, left);
         at = NLMSG_NEXT(at, left)) {
        /* Both begin with a negative errno, or 0. */
        if (at->nlmsg_type == NLMSG_ERROR || at->nlmsg_type == NLMSG_DONE) {
            errno = -*(const int *)NLMSG_DATA(at);
            return errno ? -1 : 0;
        }
        if (handle)
            handle(at, context);
    }
    return 1;
}

static int exchange(int fd, const void *messages, size_t size, netlink_handler *handle,
                    void *context)
{
    int result = send(fd, messages, size, 0) < 0 ? -1 : 1;

    while (result > 0)
        result = netlink_receive(fd, handle, context);
    return result;
}

int netlink_ask(int fd, const struct nlmsghdr *request, netlink_handler *handle, void *context)
{
    return exchange(fd, request, request->nlmsg_len, handle, context);
}

int netlink_ask_batch(int fd, const void *messages, size_t size)
{
    return exchange(fd, messages, size, NULL, NULL);
}

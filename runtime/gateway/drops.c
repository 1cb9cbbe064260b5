#include "gateway/drops.h"

#include <netinet/in.h>

#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>

#include "base/error.h"
#include "base/fd.h"
#include "gateway/names.h"
#include "gateway/netlink.h"
#include "gateway/packet.h"
#include "gateway/poller.h"
#include "gateway/report.h"

/* Enough for the longest IP header and the ports after it. */
enum { COPIED_BYTES = 64 };
enum { MESSAGES_PER_TURN = 32 };

int drops_subscribe(void)
{
    NETLINK_BUFFER(buffer);
    OWNED_FD int netlink = netlink_open(NETLINK_NETFILTER);
    struct nfgenmsg header = {.version = NFNETLINK_V0, .res_id = htons(DROPS_GROUP)};
    struct nfulnl_msg_config_cmd command = {NFULNL_CFG_CMD_BIND};
    struct nfulnl_msg_config_mode mode = {.copy_range = htonl(COPIED_BYTES),
                                          .copy_mode = NFULNL_COPY_PACKET};
    struct nlmsghdr *request = netlink_begin(buffer, NFNL_SUBSYS_ULOG << 8 | NFULNL_MSG_CONFIG,
                                             NLM_F_ACK, &header, sizeof(header));

    if (netlink < 0)
        return -1;
    lazy_mnl_attr_put(request, NFULA_CFG_CMD, sizeof(command), &command);
    lazy_mnl_attr_put(request, NFULA_CFG_MODE, sizeof(mode), &mode);
    if (netlink_ask(netlink, request, request->nlmsg_len, NULL, NULL) < 0)
        return error_new("the kernel refused to log packets (errno %d): it needs nfnetlink_log",
                         errno);
    return fd_take(&netlink);
}

static int on_attribute(const struct nlattr *attribute, void *data)
{
    struct packet packet;

    (void)data;
    if (attribute->nla_type != NFULA_PAYLOAD ||
        !packet_parse((const uint8_t *)attribute + MNL_ATTR_HDRLEN,
                      attribute->nla_len - MNL_ATTR_HDRLEN, &packet))
        return MNL_CB_OK;
    const struct name *name = names_at(&packet.to.address);
    report_refusal(packet.is_udp ? REPORT_UDP : REPORT_OTHER_PROTOCOL, name ? name->text : NULL,
                   &packet.to.address, packet.to.port);
    return MNL_CB_STOP;
}

static int on_message(const struct nlmsghdr *message, void *data)
{
    lazy_mnl_attr_parse(message, sizeof(struct nfgenmsg), on_attribute, data);
    return MNL_CB_OK;
}

/* A flood overruns the socket, which loses reports and lets nothing through. */
static void on_readable(struct poller_watch *watch, uint32_t events)
{
    NETLINK_BUFFER(buffer);

    (void)events;
    for (int turn = 0; turn < MESSAGES_PER_TURN; turn++) {
        ssize_t size = recv(watch->fd, buffer, sizeof(buffer), 0);

        if (size <= 0)
            return;
        lazy_mnl_cb_run(buffer, (size_t)size, 0, 0, on_message, NULL);
    }
}

int drops_watch(int socket)
{
    static struct poller_watch watch;

    watch = (struct poller_watch){socket, on_readable};
    return poller_add(&watch, EPOLLIN);
}

#include "gateway/drops.h"

#include <netinet/in.h>

#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>

#include "base/error.h"
#include "base/fd.h"
#include "gateway/leases.h"
#include "gateway/packet.h"
#include "gateway/poller.h"
#include "gateway/report.h"
#include "linux/netlink.h"

/* Enough for the longest IP header and the ports after it. */
enum { COPIED_BYTES = 64 };
enum { MESSAGES_PER_TURN = 32 };

int drops_subscribe(void)
{
    OWNED_FD int netlink = netlink_open(NETLINK_NETFILTER);
    struct nfgenmsg header = {.version = NFNETLINK_V0, .res_id = htons(DROPS_GROUP)};
    struct nfulnl_msg_config_cmd command = {NFULNL_CFG_CMD_BIND};
    struct nfulnl_msg_config_mode mode = {.copy_range = htonl(COPIED_BYTES),
                                          .copy_mode = NFULNL_COPY_PACKET};
    struct netlink_request request =
        netlink_request(NFNL_SUBSYS_ULOG << 8 | NFULNL_MSG_CONFIG, 0, &header, sizeof(header));

    if (netlink < 0)
        return -1;
    netlink_put(&request, NFULA_CFG_CMD, &command, sizeof(command));
    netlink_put(&request, NFULA_CFG_MODE, &mode, sizeof(mode));
    if (netlink_ask(netlink, &request.header, NULL, NULL) < 0)
        return error_new("the kernel refused to log packets (errno %d): it needs nfnetlink_log",
                         errno);
    return fd_take(&netlink);
}

static void on_message(struct nlmsghdr *message, void *context)
{
    const struct rtattr *copy = netlink_attribute(message, sizeof(struct nfgenmsg), NFULA_PAYLOAD);
    struct packet packet;

    (void)context;
    if (!copy || !packet_parse(RTA_DATA(copy), RTA_PAYLOAD(copy), &packet))
        return;
    const struct name *name =
        names_at(&packet.to.address) ?: leases_find(&packet.to.address, packet.to.port);
    report_refusal(packet.is_udp ? REPORT_UDP : REPORT_OTHER_PROTOCOL, name ? name->text : NULL,
                   &packet.to.address, packet.to.port);
}

/* A flood overruns the socket, which loses reports and lets nothing through. */
static void on_readable(struct poller_watch *watch, uint32_t events)
{
    (void)events;
    for (int turn = 0; turn < MESSAGES_PER_TURN; turn++)
        if (netlink_receive(watch->fd, on_message, NULL) < 0)
            return;
}

int drops_watch(int socket)
{
    static struct poller_watch watch;

    watch = (struct poller_watch){socket, on_readable};
    return poller_add(&watch, EPOLLIN);
}

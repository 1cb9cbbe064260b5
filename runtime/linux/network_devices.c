#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sched.h>
#include <string.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/library.h"
#include "base/text.h"
#include "linux/network.h"

static LAZY(mnl_nlmsg_put_header);
static LAZY(mnl_nlmsg_put_extra_header);
static LAZY(mnl_attr_put_u32);
static LAZY(mnl_attr_put_strz);
static LAZY(mnl_cb_run);

static const struct library_symbol symbols[] = {
    LAZY_SYMBOL(mnl_nlmsg_put_header), LAZY_SYMBOL(mnl_nlmsg_put_extra_header),
    LAZY_SYMBOL(mnl_attr_put_u32),     LAZY_SYMBOL(mnl_attr_put_strz),
    LAZY_SYMBOL(mnl_cb_run),
};

enum { REQUEST_SIZE = 256, REPLY_SIZE = 32768 };

struct device {
    unsigned index;
    LIST(struct nlmsghdr *) addresses; /* as the kernel listed them */
};

static struct nlmsghdr *new_request(uint16_t type, uint16_t flags)
{
    struct nlmsghdr *request = lazy_mnl_nlmsg_put_header(arena_alloc(REQUEST_SIZE));

    request->nlmsg_type = type;
    request->nlmsg_flags = NLM_F_REQUEST | flags;
    return request;
}

/* A socket for each request, since each belongs to the namespace that we are in at the time. */
static int ask_kernel(const struct nlmsghdr *request, mnl_cb_t on_reply, void *context)
{
    OWNED_FD int route = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    char *reply = arena_alloc(REPLY_SIZE);
    int result = MNL_CB_OK;

    if (route < 0 || send(route, request, request->nlmsg_len, 0) < 0)
        return -1;
    while (result == MNL_CB_OK) {
        ssize_t size = recv(route, reply, REPLY_SIZE, 0);

        result = size < 0 ? -1 : lazy_mnl_cb_run(reply, (size_t)size, 0, 0, on_reply, context);
    }
    return result;
}

static int keep_address(const struct nlmsghdr *message, void *context)
{
    const struct ifaddrmsg *address = NLMSG_DATA(message);
    struct device *device = context;

    if (address->ifa_index == device->index && address->ifa_scope == RT_SCOPE_UNIVERSE &&
        address->ifa_flags & IFA_F_PERMANENT)
        LIST_APPEND(device->addresses, arena_copy(message, message->nlmsg_len));
    return MNL_CB_OK;
}

static int send_away(struct device *device, int target, const char *name)
{
    struct nlmsghdr *list = new_request(RTM_GETADDR, NLM_F_DUMP);
    struct nlmsghdr *move = new_request(RTM_SETLINK, NLM_F_ACK);
    struct ifinfomsg *link = lazy_mnl_nlmsg_put_extra_header(move, sizeof(*link));

    lazy_mnl_nlmsg_put_extra_header(list, sizeof(struct ifaddrmsg));
    if (ask_kernel(list, keep_address, device) < 0)
        return error_errno("list its addresses");
    link->ifi_index = (int)device->index;
    lazy_mnl_attr_put_u32(move, IFLA_NET_NS_FD, (uint32_t)target);
    lazy_mnl_attr_put_strz(move, IFLA_IFNAME, name);
    return ask_kernel(move, NULL, NULL) < 0 ? error_errno("move it in as %s", name) : 0;
}

static int enter(int namespace)
{
    return setns(namespace, CLONE_NEWNET) < 0 ? error_errno("enter a network namespace") : 0;
}

static int list_interfaces(string_list *names)
{
    struct if_nameindex *all = if_nameindex();

    if (!all)
        return error_errno("list interfaces");
    for (const struct if_nameindex *one = all; one->if_name; one++)
        LIST_APPEND(*names, arena_strdup(one->if_name));
    if_freenameindex(all);
    return 0;
}

/* The kernel may change its index, and fills in a name like "eth%d", so we look for the newcomer.
 */
static int settle(const struct device *device, string_list earlier)
{
    string_list names = {0};
    const char *name = NULL;

    if (list_interfaces(&names) < 0)
        return -1;
    FOR_EACH(candidate, names)
        if (!text_listed(earlier, *candidate))
            name = *candidate;
    if (!name)
        return error_new("it did not arrive in the container");
    FOR_EACH(message, device->addresses) {
        struct nlmsghdr *add = *message;

        add->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE;
        ((struct ifaddrmsg *)NLMSG_DATA(add))->ifa_index = if_nametoindex(name);
        /* The old label would name an interface that isn't there. */
        int left = (int)IFA_PAYLOAD(add);
        for (struct rtattr *at = IFA_RTA(NLMSG_DATA(add)); RTA_OK(at, left);
             at = RTA_NEXT(at, left))
            if (at->rta_type == IFA_LABEL)
                at->rta_type = IFA_UNSPEC;
        if (ask_kernel(add, NULL, NULL) < 0)
            return error_errno("restore its address");
    }
    return network_bring_up(name);
}

static int move_device(const struct oci_net_device_entry *entry, int home, int target)
{
    const char *name = text_empty(entry->inside.name) ? entry->host_name : entry->inside.name;
    struct device device = {.index = if_nametoindex(entry->host_name)};
    string_list earlier = {0};

    if (!device.index)
        return error_new("the host has no such interface");
    if (enter(target) < 0 || list_interfaces(&earlier) < 0 || enter(home) < 0)
        return -1;
    if (text_listed(earlier, name))
        return error_new("the container has an interface %s already: choose another name", name);
    if (send_away(&device, target, name) < 0 || enter(target) < 0 || settle(&device, earlier) < 0)
        return -1;
    return enter(home);
}

int network_move_devices(const struct oci_config *config, pid_t pid)
{
    if (config->linux.net_devices.count == 0)
        return 0;
    if (library_load("libmnl.so.0", "libmnl0", symbols, ARRAY_SIZE(symbols)) < 0)
        return error_wrap("linux.netDevices");

    OWNED_FD int home = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    OWNED_FD int target = open(arena_printf("/proc/%d/ns/net", pid), O_RDONLY | O_CLOEXEC);
    if (home < 0 || target < 0)
        return error_errno("linux.netDevices: open the network namespaces");
    FOR_EACH(entry, config->linux.net_devices) {
        if (move_device(entry, home, target) < 0) {
            /* Clean-up and its hooks run where we began. */
            setns(home, CLONE_NEWNET);
            return error_wrap("linux.netDevices.%s", entry->host_name);
        }
    }
    return 0;
}

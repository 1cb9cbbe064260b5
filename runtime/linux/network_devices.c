#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <string.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/text.h"
#include "linux/netlink.h"
#include "linux/network.h"

struct device {
    unsigned index;
    LIST(struct nlmsghdr *) addresses; /* as the kernel listed them */
};

/* A socket for each request, since each belongs to the namespace that we are in at the time. */
static int ask_kernel(const struct nlmsghdr *request, netlink_handler *handle, void *context)
{
    OWNED_FD int route = netlink_open(NETLINK_ROUTE);

    return route < 0 ? -1 : netlink_ask(route, request, handle, context);
}

static void keep_address(struct nlmsghdr *message, void *context)
{
    const struct ifaddrmsg *address = NLMSG_DATA(message);
    struct device *device = context;

    if (address->ifa_index == device->index && address->ifa_scope == RT_SCOPE_UNIVERSE &&
        address->ifa_flags & IFA_F_PERMANENT)
        LIST_APPEND(device->addresses, arena_copy(message, message->nlmsg_len));
}

static int move_link(struct device *device, int target, const char *name)
{
    struct ifaddrmsg all = {0};
    struct ifinfomsg link = {.ifi_index = (int)device->index};
    struct netlink_request list = netlink_request(RTM_GETADDR, NLM_F_DUMP, &all, sizeof(all));
    struct netlink_request move = netlink_request(RTM_SETLINK, 0, &link, sizeof(link));

    if (strlen(name) >= IFNAMSIZ)
        return error_new("the name %.32s is too long: keep to %d bytes", name, IFNAMSIZ - 1);
    if (ask_kernel(&list.header, keep_address, device) < 0)
        return error_errno("list its addresses");
    netlink_put(&move, IFLA_NET_NS_FD, &target, sizeof(target));
    netlink_put(&move, IFLA_IFNAME, name, strlen(name) + 1);
    return ask_kernel(&move.header, NULL, NULL) < 0 ? error_errno("move it in as %s", name) : 0;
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

/* The kernel may change the index and expands a name like "eth%d", so find the name that is new. */
static int restore_addresses(const struct device *device, string_list earlier)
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
        struct rtattr *label = netlink_attribute(add, sizeof(struct ifaddrmsg), IFA_LABEL);
        if (label)
            label->rta_type = IFA_UNSPEC;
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
    if (move_link(&device, target, name) < 0 || enter(target) < 0 ||
        restore_addresses(&device, earlier) < 0)
        return -1;
    return enter(home);
}

int network_move_devices(const struct oci_config *config, pid_t pid)
{
    if (config->linux.net_devices.count == 0)
        return 0;

    OWNED_FD int home = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    OWNED_FD int target = open(arena_printf("/proc/%d/ns/net", pid), O_RDONLY | O_CLOEXEC);
    if (home < 0 || target < 0)
        return error_errno("linux.netDevices: open the network namespaces");
    FOR_EACH(entry, config->linux.net_devices) {
        if (move_device(entry, home, target) < 0) {
            /* Clean-up and the poststop hooks must run in the runtime's own namespace. */
            setns(home, CLONE_NEWNET);
            return error_wrap("linux.netDevices.%s", entry->host_name);
        }
    }
    return 0;
}

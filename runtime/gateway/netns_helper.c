#include "gateway/netns_helper.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "gateway/confine.h"
#include "gateway/drops.h"
#include "gateway/firewall.h"
#include "gateway/report.h"
#include "gateway/routes.h"
#include "linux/netns.h"

static int channel = -1;

static int make_socket(const struct ip_family *family, int type)
{
    return socket(family->domain, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int bind_to(int fd, struct endpoint endpoint)
{
    union socket_address address;

    return bind(fd, &address.any, endpoint_to_socket(endpoint, &address));
}

/* A transparent socket may answer in the name of any address. */
static int set_listener_options(int fd, const struct ip_family *family)
{
    if (family->domain == AF_INET)
        return endpoint_option(fd, SOL_IP, IP_TRANSPARENT, 1)
                   ?: endpoint_option(fd, SOL_IP, IP_PKTINFO, 1);
    return endpoint_option(fd, SOL_IPV6, IPV6_TRANSPARENT, 1)
               ?: endpoint_option(fd, SOL_IPV6, IPV6_RECVPKTINFO, 1)
                      ?: endpoint_option(fd, SOL_IPV6, IPV6_V6ONLY, 1);
}

static int open_listener(const struct ip_family *family, int type)
{
    OWNED_FD int fd = make_socket(family, type);
    struct in6_addr any = ip_from_bytes(&in6addr_any, family->size);
    struct endpoint local = {type == SOCK_STREAM ? family->gateway : any, GATEWAY_PORT};

    /* An earlier gateway's connections may be in TIME_WAIT. */
    if (fd < 0 || set_listener_options(fd, family) < 0 ||
        endpoint_option(fd, SOL_SOCKET, SO_REUSEADDR, type == SOCK_STREAM) < 0 ||
        bind_to(fd, local) < 0 || (type == SOCK_STREAM && listen(fd, LISTEN_BACKLOG) < 0))
        return error_errno("listen on port %d inside the sandbox", GATEWAY_PORT);
    return fd_take(&fd);
}

static bool is_enabled(const struct ip_family *family)
{
    OWNED_FD int fd = make_socket(family, SOCK_DGRAM);
    union socket_address address;
    socklen_t size = endpoint_to_socket((struct endpoint){family->loopback, DNS_PORT}, &address);

    return family->domain == AF_INET || (fd >= 0 && connect(fd, &address.any, size) == 0);
}

int netns_helper_lay_routes(void)
{
    FOR_EACH_IN_ARRAY(family, ip_families)
        if (is_enabled(family) && routes_lead_to_loopback(family) < 0)
            return -1;
    return 0;
}

int netns_helper_set_firewall(const struct gateway_settings *settings)
{
    allow_list rules;

    if (allow_parse_list(settings->rules.allow, &rules) < 0)
        return -1;
    FOR_EACH_IN_ARRAY(family, ip_families)
        if (is_enabled(family) && firewall_install(family, rules, settings->own_addresses) < 0)
            return -1;
    return 0;
}

/* The listeners come first, so that a second gateway changes nothing. */
static int set_up(const struct gateway_settings *settings, struct inner_sockets *sockets)
{
    for (size_t i = 0; i < IP_FAMILIES; i++) {
        const struct ip_family *family = &ip_families[i];

        if (!is_enabled(family))
            continue;
        sockets->tcp[i] = open_listener(family, SOCK_STREAM);
        sockets->udp[i] = open_listener(family, SOCK_DGRAM);
        if (sockets->tcp[i] < 0 || sockets->udp[i] < 0)
            return error_number() == EADDRINUSE ? error_renumber(EALREADY) : -1;
    }
    sockets->drops = drops_subscribe();
    if (sockets->drops < 0 || netns_helper_lay_routes() < 0)
        return -1;
    return netns_helper_set_firewall(settings);
}

static int give(int *fd)
{
    int result = fd_send(channel, &(struct error){0}, sizeof(struct error), fd, *fd >= 0);

    fd_close(fd);
    return result;
}

static int take(int *fd)
{
    return report_await_outcome(channel, fd);
}

static int exchange(struct inner_sockets *sockets, int (*move)(int *fd))
{
    for (size_t i = 0; i < IP_FAMILIES; i++)
        if (move(&sockets->tcp[i]) < 0 || move(&sockets->udp[i]) < 0)
            return -1;
    return move(&sockets->drops);
}

static int make_dialler(const struct ip_family *family)
{
    OWNED_FD int fd = make_socket(family, SOCK_STREAM);

    if (fd < 0 || endpoint_option(fd, SOL_IP, IP_FREEBIND, 1) < 0 ||
        endpoint_option(fd, SOL_IP, IP_BIND_ADDRESS_NO_PORT, 1) < 0 ||
        bind_to(fd, (struct endpoint){family->ingress_source, 0}) < 0)
        return -1;
    return fd_take(&fd);
}

static void hand_out_diallers(void)
{
    uint8_t family;

    while (fd_receive(channel, &family, sizeof(family), NULL, 0) > 0 && family < IP_FAMILIES) {
        int fd = make_dialler(&ip_families[family]);

        if (give(&fd) < 0)
            return;
    }
}

static _Noreturn void run_helper(const struct gateway_settings *settings)
{
    struct inner_sockets sockets = {{-1, -1}, {-1, -1}, -1};
    bool ingress = settings->ingress.count > 0;

    prctl(PR_SET_NAME, "agentsbx-inner");
    if (netns_enter(settings->inner) < 0 || fd_close_others(STDERR_FILENO + 1, &channel, 1) < 0 ||
        set_up(settings, &sockets) < 0 || (ingress && confine_to_sockets() < 0)) {
        report_outcome(channel, -1);
        _exit(1);
    }
    if (exchange(&sockets, give) == 0 && ingress)
        hand_out_diallers();
    _exit(0);
}

int netns_helper_start(const struct gateway_settings *settings, struct inner_sockets *sockets)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_errno("socketpair");
    pid_t pid = fork();
    channel = pair[pid == 0];
    close(pair[pid != 0]);
    if (pid < 0)
        return error_errno("fork");
    if (pid == 0)
        run_helper(settings);
    return exchange(sockets, take);
}

int netns_helper_socket(const struct ip_family *family)
{
    uint8_t index = (uint8_t)(family - ip_families);
    int fd = -1;

    /* Without the helper, ingress would fail silently. Exit, so that the supervisor reports it. */
    if (fd_send(channel, &index, sizeof(index), NULL, 0) < 0 || take(&fd) < 0)
        _exit(1);
    errno = EADDRNOTAVAIL;
    return fd;
}

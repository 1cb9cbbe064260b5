#include "gateway/gateway.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "base/safepath.h"
#include "gateway/confine.h"
#include "gateway/drops.h"
#include "gateway/hosts.h"
#include "gateway/listeners.h"
#include "gateway/names.h"
#include "gateway/nameserver.h"
#include "gateway/netlink.h"
#include "gateway/netns_helper.h"
#include "gateway/nftables.h"
#include "gateway/permit.h"
#include "gateway/poller.h"
#include "gateway/report.h"
#include "gateway/resolver.h"
#include "gateway/tunnel.h"

bool gateway_wanted(const struct policy *policy)
{
    return policy->network == NETWORK_ISOLATED && (policy->allow.count || policy->ingress.count);
}

int gateway_check(void)
{
    if (netlink_load() < 0 || nftables_load() < 0 || resolver_load() < 0)
        return error_wrap("allow and ingress need the gateway");
    return 0;
}

/* What the engine mounts at the path, else the host's own file. Never the image's. */
static const char *engine_file(const struct oci_config *config, const char *path)
{
    const char *source = path;

    FOR_EACH(mount, config->mounts)
        if (oci_mount_is_bind(mount) && strcmp(path_clean(mount->destination), path) == 0)
            source = mount->source;
    return source;
}

static int leave_supervisor(const struct gateway_namespaces *namespaces, int reports)
{
    const int kept[] = {reports, namespaces->inner, namespaces->outer, namespaces->user};

    log_close();
    process_reset_signals();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_IGN);
    prctl(PR_SET_NAME, "agentsbx-gate");
    if (setsid() < 0)
        return error_errno("start a session");
    if (fd_close_others(STDERR_FILENO + 1, kept, ARRAY_SIZE(kept)) < 0)
        return -1;
    return fd_detach_stdio();
}

/* The host's addresses can be asked for only through a socket made before we leave. */
static int go_outside(const struct gateway_namespaces *namespaces)
{
    if (permit_protect_namespace() < 0 || confine_enter(namespaces->outer, namespaces->user) < 0 ||
        permit_protect_namespace() < 0)
        return -1;
    close(namespaces->inner);
    close(namespaces->outer);
    if (namespaces->user >= 0)
        close(namespaces->user);
    return 0;
}

static int prepare(const struct policy *policy, const struct oci_config *config,
                   const struct gateway_namespaces *namespaces)
{
    struct inner_sockets inner;
    allow_list rules;

    if (gateway_check() < 0 || allow_parse_list(policy->allow, &rules) < 0)
        return -1;
    permit_set_rules(rules);
    if (netns_helper_start(namespaces, rules, policy->ingress.count > 0, &inner) < 0 ||
        hosts_read(engine_file(config, "/etc/hosts")) < 0 ||
        resolver_open(engine_file(config, "/etc/resolv.conf")) < 0)
        return -1;
    if (go_outside(namespaces) < 0 || poller_open() < 0 || tunnels_open(policy->connections) < 0 ||
        listeners_open(policy, &inner) < 0 ||
        nameserver_open(&inner, rules, config->hostname) < 0 || drops_watch(inner.drops) < 0)
        return -1;
    return confine_to_sockets();
}

static bool dismissed;

static void on_supervisor(struct poller_watch *watch, uint32_t events)
{
    (void)events;
    dismissed = true;
    poller_change(watch, 0);
}

static int sooner(int left, int right)
{
    return left < 0 || (right >= 0 && right < left) ? right : left;
}

/* With no look-up under way and no connection held back, nothing cuts the wait short. */
static bool take_turn(int milliseconds)
{
    int handled =
        poller_dispatch(sooner(milliseconds, sooner(resolver_wait_time(), listeners_wait_time())));

    if (handled < 0)
        _exit(1);
    resolver_expire();
    listeners_reopen();
    return handled;
}

/* A program may write and exit at once, and count on the kernel to deliver. Here that is our job,
 * and some of its connections may not even have been accepted yet. */
static void deliver_rest(void)
{
    int64_t limit = clock_monotonic() + GATEWAY_LEAVING_TIME;

    for (int left; (left = clock_milliseconds_until(limit));) {
        if (tunnels_are_delivering() || listeners_wait_time() >= 0)
            take_turn(left);
        else if (!take_turn(0))
            return;
    }
}

static _Noreturn void serve(void)
{
    while (!dismissed)
        take_turn(-1);
    deliver_rest();
    tunnels_close();
    _exit(0);
}

static _Noreturn void run(const struct policy *policy, const struct oci_config *config,
                          const struct gateway_namespaces *namespaces, int reports)
{
    struct poller_watch supervisor = {reports, on_supervisor};
    struct error outcome = {0};

    report_open(reports);
    if (leave_supervisor(namespaces, reports) < 0 || prepare(policy, config, namespaces) < 0 ||
        poller_add(&supervisor, EPOLLIN) < 0)
        outcome = error_save();
    if (fd_send(reports, &outcome, sizeof(outcome), NULL, 0) < 0 || outcome.message[0])
        _exit(1);
    serve();
}

int gateway_start(const struct policy *policy, const struct oci_config *config,
                  const struct gateway_namespaces *namespaces, uint64_t generation,
                  struct gateway *gateway)
{
    int pair[2], status;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_errno("start the gateway: socketpair");
    OWNED_FD int ours = pair[0];
    OWNED_FD int theirs = pair[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_errno("start the gateway: fork");
    if (pid == 0) {
        names_follow(generation);
        run(policy, config, namespaces, theirs);
    }
    fd_close(&theirs);
    if (report_await_outcome(ours, NULL) < 0) {
        struct error cause = error_save();

        kill(pid, SIGKILL);
        process_reap(pid, &status);
        error_restore(&cause);
        return error_wrap("start the gateway");
    }
    *gateway = (struct gateway){pid, fd_take(&ours)};
    return 0;
}

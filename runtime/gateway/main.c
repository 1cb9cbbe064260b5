/* The gateway's process: set up with privilege, give it up, serve. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "gateway/confine.h"
#include "gateway/dial.h"
#include "gateway/drops.h"
#include "gateway/gateway.h"
#include "gateway/handover.h"
#include "gateway/hosts.h"
#include "gateway/http_proxy.h"
#include "gateway/listeners.h"
#include "gateway/lookup_counts.h"
#include "gateway/names.h"
#include "gateway/nameserver.h"
#include "gateway/netns_helper.h"
#include "gateway/permit.h"
#include "gateway/poller.h"
#include "gateway/report.h"
#include "gateway/resolver.h"
#include "gateway/tunnel.h"
#include "linux/netns.h"

enum { SETTINGS_LIMIT = 1 << 20 };

static int read_document(int file, const struct schema *schema, void *out)
{
    size_t size;
    const char *text = file_read_fd(file, SETTINGS_LIMIT, &size);
    const struct json *json = text ? json_parse(text, size, false) : NULL;

    return json ? schema_decode(schema, json, out) : -1;
}

/* The kernel kills us, even if we are stopped, when the pipe's last writer has gone. Unlike
 * PR_SET_PDEATHSIG, that lets one supervisor pass us on to another. */
static int hold_lifeline(int lifeline)
{
    if (fcntl(lifeline, F_SETOWN, getpid()) < 0 || fcntl(lifeline, F_SETSIG, SIGKILL) < 0 ||
        fcntl(lifeline, F_SETFL, O_ASYNC) < 0)
        return error_errno("watch the supervisor");
    return 0;
}

static int detach(void)
{
    process_reset_signals();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_IGN);
    prctl(PR_SET_NAME, "agentsbx-gate");
    return setsid() < 0 ? error_errno("start a session") : fd_detach_stdio();
}

/* Only a netlink socket made before the setns can tell the host's addresses. */
static int enter_outer_network(const struct gateway_settings *settings)
{
    if (permit_protect_namespace() < 0 || netns_enter(settings->outer) < 0 ||
        permit_protect_namespace() < 0)
        return -1;
    close(settings->inner);
    close(settings->outer);
    return 0;
}

static int prepare(const struct gateway_settings *settings)
{
    struct inner_sockets inner;

    if (detach() < 0 || hold_lifeline(settings->lifeline) < 0 || gateway_check() < 0 ||
        permit_set_rules(&settings->rules) < 0)
        return -1;
    names_set_generation(settings->generation);
    handover_open(settings);
    if (netns_helper_start(settings, &inner) < 0 || hosts_read(settings->hosts) < 0 ||
        resolver_configure(settings->resolv_conf) < 0 || http_proxy_configure(settings->proxy) < 0)
        return -1;
    if (enter_outer_network(settings) < 0 || poller_open() < 0 ||
        resolver_open(settings->connection_rate) < 0 ||
        tunnels_open(settings->connections, settings->busy) < 0 ||
        listeners_open(settings, &inner) < 0 || nameserver_open(&inner, settings->hostname) < 0 ||
        drops_watch(inner.drops) < 0)
        return -1;
    if (confine_to_sockets() < 0)
        return -1;
    return prctl(PR_SET_PDEATHSIG, 0) < 0 ? error_errno("outlive its parent") : 0;
}

static bool dismissed;

static void on_supervisor(struct poller_watch *watch, uint32_t events)
{
    (void)events;
    dismissed = !report_hear();
    if (dismissed)
        poller_change(watch, 0);
}

static struct gateway_rules read_rules(int file)
{
    struct gateway_rules rules = {0};

    /* The old ones must not stay in force. */
    if (lseek(file, 0, SEEK_SET) < 0 || read_document(file, &gateway_rules_schema, &rules) < 0)
        _exit(1);
    return rules;
}

/* The file is read again once the last update's rules have left the arena, so that it stays flat.
 * Nothing else that is allocated while we serve lasts beyond its turn. */
static void take_rules(int file)
{
    static struct arena_block *mark;

    mark = mark ?: arena_mark();

    struct gateway_rules rules = read_rules(file);
    bool narrower = permit_would_narrow(&rules);

    lookup_counts_report();
    arena_release(mark);
    mark = arena_mark();
    rules = read_rules(file);
    if (permit_set_rules(&rules) < 0)
        _exit(1);
    if (narrower)
        tunnels_end_forbidden();
    report_send(&(struct report){.kind = REPORT_RULES_TAKEN});
}

/* With no look-up under way or unreported, and no connection held back, it sleeps for as long as
 * it is told. */
static bool take_turn(int milliseconds)
{
    int soonest = poller_sooner(poller_sooner(resolver_wait_time(), lookup_counts_wait_time()),
                                poller_sooner(listeners_wait_time(), dials_wait_time()));
    int handled = poller_dispatch(poller_sooner(milliseconds, soonest));

    if (handled < 0)
        _exit(1);
    resolver_advance();
    dials_advance();
    for (int file; (file = report_take_rules()) >= 0; close(file))
        take_rules(file);
    listeners_reopen();
    if (lookup_counts_wait_time() == 0)
        lookup_counts_report();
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

void gateway_main(void)
{
    static struct gateway_settings settings;

    if (read_document(STDIN_FILENO, &gateway_settings_schema, &settings) < 0)
        _exit(1);
    struct poller_watch supervisor = {settings.reports, on_supervisor};
    report_open(settings.reports);
    if (report_outcome(settings.reports, prepare(&settings) ?: poller_add(&supervisor, EPOLLIN)) <
        0)
        _exit(1);
    while (!dismissed)
        take_turn(-1);
    deliver_rest();
    lookup_counts_report();
    tunnels_close();
    _exit(0);
}

/* agentsbx-proxy: ends the TLS of connections to credentials' hosts, and puts the values in. The
 * supervisor starts it. It can open no file and make no socket: all that it uses is handed to it.
 */
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "gateway/gateway.h"
#include "gateway/proxy_protocol.h"
#include "linux/confine.h"
#include "proxy/authority.h"
#include "proxy/connection.h"
#include "proxy/peer.h"
#include "proxy/reports.h"

/* Not nobody, which the gateway, the redactor and many workloads are. Debian reserves this id, and
 * systemd leaves it unused. */
enum { PROXY_USER = 65530 };
enum { SETTINGS_LIMIT = 1 << 20, SPARE_HEAP = 2 << 20 };

static const struct confine_call calls[] = {
    CONFINE_ANY(recvfrom),   CONFINE_ANY(sendto),      CONFINE_ANY(recvmsg),
    CONFINE_ANY(sendmsg),    CONFINE_ANY(read),        CONFINE_ANY(pread64),
    CONFINE_ANY(write),      CONFINE_ANY(shutdown),    CONFINE_ANY(close),
    CONFINE_ANY(getsockopt), CONFINE_ANY(setsockopt),  CONFINE_ANY(epoll_ctl),
    CONFINE_ANY(epoll_wait), CONFINE_ANY(epoll_pwait), CONFINE_ANY(getpid),
    CONFINE_ANY(futex),
};

static site_list sites;
static bool dismissed;

static int read_settings(struct proxy_settings *settings)
{
    size_t size;
    const char *text =
        isatty(STDIN_FILENO) ? NULL : file_read_fd(STDIN_FILENO, SETTINGS_LIMIT, &size);
    const struct json *json = text ? json_parse(text, size, false) : NULL;

    return json ? schema_decode(&proxy_settings_schema, json, settings) : -1;
}

static int confine(void)
{
    struct rlimit files;

    signal(SIGPIPE, SIG_IGN);
    /* Otherwise the heap shrinks and grows again for each buffer of a bulk transfer. */
    mallopt(M_TRIM_THRESHOLD, SPARE_HEAP);
    mallopt(M_MMAP_THRESHOLD, SPARE_HEAP);
    if (getrlimit(RLIMIT_NOFILE, &files) < 0 ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) < 0)
        return error_errno("raise the limit on open files");
    /* While OpenSSL can still read its configuration, and load the providers that it names. */
    if (!OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG, NULL))
        return tls_error("start OpenSSL");
    if (fd_detach_stdio() < 0 || poller_open() < 0)
        return -1;
    return confine_process_as(PROXY_USER, calls, ARRAY_SIZE(calls));
}

/* The first of `roots` is the authority. */
static int write_trust(struct proxy_settings *settings, root_list roots)
{
    FOR_EACH(fd, settings->roots) {
        if (roots_read(*fd, &roots) < 0)
            return -1;
        fd_close(fd);
    }
    if (!roots.count)
        return error_new("the sandbox has no authority");
    if (roots_write_pem(settings->authority, (root_list){roots.items, 1, 0}) < 0 ||
        roots_write_pem(settings->bundle, roots) < 0 ||
        roots_write_keystore(settings->keystore, roots) < 0)
        return -1;
    fd_close(&settings->authority);
    fd_close(&settings->bundle);
    fd_close(&settings->keystore);
    return 0;
}

/* Also finds any that is unusable. NULL on error, and "" where some are still to come. */
static const char *join_values(const struct proxy_settings *settings)
{
    string_list values = {0};

    FOR_EACH(site, sites) {
        FOR_EACH(secret, site->secrets) {
            const char *value = text_listed(settings->awaited, secret->name)
                                    ? ""
                                    : reports_fetch_value(secret->name);

            if (!value)
                return NULL;
            LIST_APPEND(values, value);
        }
    }
    return settings->awaited.count ? "" : text_join(values, "\n");
}

static int prepare(struct proxy_settings *settings)
{
    root_list host_roots = {0}, roots = {0};
    struct root authority;

    if (confine() < 0)
        return -1;
    sites = sites_of(settings->credentials, settings->headers);
    if (sites.count) {
        const char *values = join_values(settings);

        if (!values || roots_read(settings->host_roots, &host_roots) < 0 ||
            peers_open(roots_store(host_roots)) < 0 ||
            authority_create(sites, settings->salt, values, &authority) < 0)
            return -1;
        LIST_APPEND(roots, authority);
    }
    fd_close(&settings->host_roots);

    struct arena_block *mark = arena_mark();
    if (write_trust(settings, (root_list){roots.items, roots.count, roots.count}) < 0)
        return -1;
    arena_release(mark);
    return 0;
}

static void on_handover(struct poller_watch *watch, uint32_t events)
{
    struct handover handover = {0};
    int fds[] = {-1, -1, -1};
    ssize_t size = fd_receive(watch->fd, &handover, sizeof(handover), fds, ARRAY_SIZE(fds));

    (void)events;
    handover.host[sizeof(handover.host) - 1] = '\0';

    struct site *site = site_find(sites, handover.host, handover.port);
    if (size == sizeof(handover) && site && fds[2] >= 0) {
        connection_start(site, fds);
        return;
    }
    FOR_EACH_IN_ARRAY(fd, fds)
        fd_close(fd);
    if (size == 0) {
        dismissed = true;
        poller_remove(watch);
    }
}

static int take_turn(int milliseconds)
{
    struct arena_block *mark = arena_mark();
    int handled = poller_dispatch(milliseconds);

    if (handled < 0)
        _exit(1);
    arena_release(mark);
    return handled;
}

/* A program may write a request and exit at once, and count on the kernel to deliver. */
static void deliver_rest(void)
{
    int64_t limit = clock_monotonic() + GATEWAY_LEAVING_TIME;

    for (int left; (left = clock_milliseconds_until(limit));)
        if (!take_turn(connections_are_delivering() ? left : 0))
            return;
}

int main(void)
{
    static struct proxy_settings settings;

    if (read_settings(&settings) < 0) {
        fputs(PROXY_PROGRAM ": only agentsbx runs this program, for `credentials`\n", stderr);
        return 1;
    }

    struct poller_watch handovers = {settings.handovers, on_handover};
    reports_open(settings.reports);
    if (reports_ready(prepare(&settings) ?: sites.count ? poller_add(&handovers, EPOLLIN) : 0) < 0)
        _exit(1);
    while (sites.count && !dismissed)
        take_turn(-1);
    deliver_rest();
    connections_close();
    _exit(0);
}

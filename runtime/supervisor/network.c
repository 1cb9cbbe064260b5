#include "supervisor/network.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"
#include "gateway/gateway.h"
#include "gateway/own_addresses.h"
#include "gateway/report.h"
#include "linux/netns.h"
#include "policy/allow.h"
#include "supervisor/audit.h"
#include "supervisor/client.h"
#include "supervisor/redaction.h"
#include "supervisor/supervisor.h"

#define HOSTS "/etc/hosts"
#define RESOLV_CONF "/etc/resolv.conf"

/* For the gateway to deliver what is left, report its open connections and leave. */
#define GATEWAY_PATIENCE (GATEWAY_LEAVING_TIME + SECOND)

/* As an entry of `allow` would spell it. */
static const char *destination(const struct report *report)
{
    const char *host = *report->name ? report->name : address_format(&report->address);

    if (!report->port)
        return host;
    return arena_printf(strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, report->port);
}

static const char *refusal_cause(const struct report *report)
{
    switch (report->kind) {
    case REPORT_NOT_PUBLIC:
        return arena_printf(
            "%s is private or the host's own, and only an address in allow opens it",
            address_format(&report->address));
    case REPORT_SERVER_NAME:
        return "this TLS server name or HTTP Host is not in allow";
    case REPORT_TARGET:
        return "it is not in allow, which holds through a proxy too";
    case REPORT_UNREADABLE:
        return "its TLS server name or HTTP request is malformed, so allow cannot be checked";
    case REPORT_FORGOTTEN:
        return "this address no longer stands for a name in allow; look the name up again";
    case REPORT_UDP:
        return "this is UDP, and allow opens only TCP";
    case REPORT_OTHER_PROTOCOL:
        return "this is ICMP or the like, and allow opens only TCP";
    default:
        return "it is not in allow";
    }
}

/* Which command made a connection is unknown, so all that share the namespace are told. */
static void announce(struct supervisor *supervisor, const char *key, const char *detail,
                     const char *text)
{
    struct control_message notice = control_notice(key, detail, text);

    violation_report(supervisor, key, detail, 1, text);
    supervisor_tell_shared_netns(supervisor->job.state_dir, &notice);
}

static void announce_refusal(struct supervisor *supervisor, const struct report *report)
{
    const struct policy *policy = supervisor->job.policy;
    const char *to = destination(report);

    if (report->kind == REPORT_DELAYED || report->kind == REPORT_LOOKUP_DELAYED)
        announce(supervisor, "connection-rate",
                 report->kind == REPORT_DELAYED ? "delayed" : "look-ups delayed",
                 arena_printf("%s are being delayed: connection-rate is %s a second",
                              report->kind == REPORT_DELAYED ? "new connections" : "look-ups",
                              policy_value(policy, "connection-rate")));
    else if (report->kind == REPORT_CROWDED)
        announce(supervisor, "connections", to,
                 arena_printf("refused %s: too many connections are open (connections=%s)", to,
                              policy_value(policy, "connections")));
    else
        announce(supervisor, "allow", to,
                 arena_printf("refused %s: %s", to, refusal_cause(report)));
}

static void audit_connection(const struct supervisor *supervisor, const struct report *report)
{
    struct json *entry = supervisor_audit_entry(supervisor, "connection");
    bool resolved = !IN6_IS_ADDR_UNSPECIFIED(&report->address);

    json_set(entry, "direction",
             json_string(report->kind == REPORT_INBOUND ? "inbound" : "outbound"));
    json_set(entry, "name",
             json_string(*report->name ? supervisor_redact(supervisor, report->name) : NULL));
    json_set(entry, "address", json_string(resolved ? address_format(&report->address) : NULL));
    json_set(entry, "port", json_uint(report->port));
    json_set(entry, "sentBytes", json_uint(report->sent));
    json_set(entry, "receivedBytes", json_uint(report->received));
    json_set(entry, "wallSeconds", json_real((double)report->duration / SECOND, 3));
    json_set(entry, "error",
             json_string(report->error ? strerrorname_np((int)report->error) : NULL));
    supervisor_audit(supervisor, entry);
}

static void audit_lookups(const struct supervisor *supervisor, const struct report *report)
{
    struct json *entry = supervisor_audit_entry(supervisor, "lookups");
    string_list allow = supervisor->job.policy->allow;

    json_set(entry, "allow",
             json_string(report->port < allow.count ? allow.items[report->port] : NULL));
    json_set(entry, "count", json_uint(report->sent));
    supervisor_audit(supervisor, entry);
}

/* False once the gateway is gone, or has sent something that is no report. */
static bool take_report(struct supervisor *supervisor)
{
    int socket = supervisor->gateway.reports.fd;
    struct report report;
    ssize_t size = recv(socket, &report, sizeof(report), MSG_DONTWAIT | MSG_TRUNC);

    if (size <= 0 || !report_accept(&report, (size_t)size))
        return false;
    struct arena_block *mark = arena_mark();

    if (report.kind == REPORT_OUTBOUND || report.kind == REPORT_INBOUND) {
        supervisor->gateway.last_closed = clock_monotonic();
        audit_connection(supervisor, &report);
    } else if (report.kind == REPORT_LOOKUPS) {
        audit_lookups(supervisor, &report);
    } else {
        announce_refusal(supervisor, &report);
        send(socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    arena_release(mark);
    return true;
}

static void end_gateway(struct held_gateway *gateway)
{
    int status;

    kill(gateway->pid, SIGKILL);
    process_reap(gateway->pid, &status);
    gateway->pid = 0;
    fd_close(&gateway->reports.fd);
    fd_close(&gateway->busy);
}

static void on_report(void *context, short ready)
{
    struct supervisor *supervisor = context;

    (void)ready;
    if (take_report(supervisor))
        return;
    end_gateway(&supervisor->gateway);
    announce(supervisor, "network", "gateway lost",
             "the gateway has died, so this sandbox has no network: allow and ingress are closed");
}

/* What the engine mounts at the path, or NULL. Never the image's file. */
static const char *engine_file(const struct oci_config *config, const char *path)
{
    const char *source = NULL;

    FOR_EACH(mount, config->mounts)
        if (oci_mount_is_bind(mount) && text_equal(path_clean(mount->destination), path))
            source = mount->source;
    return source;
}

static int start_gateway(struct supervisor *supervisor, address_list own)
{
    const struct supervisor_job *job = &supervisor->job;
    const struct gateway_settings settings = {
        .allow = job->policy->allow,
        .ingress = job->policy->ingress,
        .connections = job->policy->connections,
        .connection_rate = job->policy->connection_rate,
        .generation = job->budget.generation,
        .hostname = job->config->hostname,
        .hosts = engine_file(job->config, HOSTS) ?: HOSTS,
        .resolv_conf = engine_file(job->config, RESOLV_CONF) ?: RESOLV_CONF,
        .inner = supervisor->inner,
        .outer = supervisor->outer,
        .own_addresses = own,
        .ingress_on_loopback = job->is_try,
    };
    struct gateway gateway;

    if (gateway_start(settings, &gateway) < 0)
        return -1;
    loop_add(&supervisor->loop, &supervisor->gateway.reports, on_report, supervisor);
    supervisor->gateway.pid = gateway.pid;
    supervisor->gateway.reports.fd = gateway.reports;
    supervisor->gateway.busy = gateway.busy;
    return 0;
}

/* Only a config with an engine's files is looked into, so that `try` and `run` pay nothing. */
static int find_own_addresses(const struct supervisor *supervisor, address_list *own)
{
    const struct oci_config *config = supervisor->job.config;
    const char *hosts = engine_file(config, HOSTS);

    if (!hosts && !engine_file(config, RESOLV_CONF))
        return 0;
    if (!netns_is_current(supervisor->outer))
        return own_addresses_of_namespace(supervisor->outer, own);
    return hosts && config->hostname ? own_addresses_of_hostname(hosts, config->hostname, own) : 0;
}

int network_start(struct supervisor *supervisor)
{
    const struct supervisor_job *job = &supervisor->job;
    address_list own = {0};

    if (job->is_exec || !job->first_in_network || !job->plan->isolated)
        return 0;
    /* The gateway's address comes first, and so stays the source of what goes out. */
    if (find_own_addresses(supervisor, &own) < 0 ||
        (gateway_wanted(job->policy) && start_gateway(supervisor, own) < 0))
        return -1;
    return own_addresses_assign(supervisor->inner, own);
}

bool network_has_connections(const struct supervisor *supervisor)
{
    return supervisor->gateway.pid && fd_wait_readable(supervisor->gateway.busy, 0) > 0;
}

/* This container's execs end with it, so only the other containers are told. */
static void announce_gateway_end(const struct supervisor_job *job)
{
    struct control_message notice = control_notice(
        "network", "gateway lost",
        "the first container in this network namespace has ended, and its gateway with "
        "it, so this sandbox has no network: allow and ingress are closed");
    string_list ids = {0};

    dir_list(job->state_dir, CONTROL_SHARED_NETNS, &ids);
    FOR_EACH(id, ids) {
        OWNED_FD int member = openat(job->state_dir, arena_printf(CONTROL_SHARED_NETNS "/%s", *id),
                                     O_PATH | O_DIRECTORY | O_CLOEXEC);

        if (member >= 0 && !text_equal(*id, job->id))
            supervisor_tell_all(member, &notice);
    }
}

void network_stop(struct supervisor *supervisor)
{
    struct held_gateway *gateway = &supervisor->gateway;
    int64_t limit = clock_monotonic() + GATEWAY_PATIENCE;

    if (!gateway->pid)
        return;
    shutdown(gateway->reports.fd, SHUT_WR);
    while (clock_monotonic() < limit &&
           fd_wait_readable(gateway->reports.fd, clock_milliseconds_until(limit)) > 0 &&
           take_report(supervisor))
        continue;
    end_gateway(gateway);
    announce_gateway_end(&supervisor->job);
}

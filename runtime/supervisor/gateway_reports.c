#include "supervisor/gateway_reports.h"

#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/clock.h"
#include "policy/allow.h"
#include "supervisor/audit.h"
#include "supervisor/client.h"
#include "supervisor/redaction.h"
#include "supervisor/supervisor.h"

enum { HTTP_FORBIDDEN = 403, HTTP_PROXY_AUTHENTICATION = 407, HTTP_UNAUTHORIZED = 401 };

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
            *report->name && address_is_private(&report->address)
                ? "%s is private or the host's own: put the name in allow-private"
                : "%s is private or the host's own, and only an address in allow opens it",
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

static const char *proxy_failure(const struct report *report)
{
    if (!report->sent)
        return report->error == EPROTO
                   ? "its answer is not HTTP: check the URL in proxy"
                   : arena_printf("it cannot be reached (%s): check the URL in proxy",
                                  strerrorname_np((int)report->error) ?: "unknown");

    const char *advice = "";
    if (report->sent == HTTP_PROXY_AUTHENTICATION || report->sent == HTTP_UNAUTHORIZED)
        advice = ": check the user and password-file in proxy";
    else if (report->sent == HTTP_FORBIDDEN)
        advice = ": it must permit CONNECT to this host and port";
    return arena_printf("it answered %" PRIu64 "%s", report->sent, advice);
}

/* Which command made a connection is unknown, so all that share the namespace are told. */
void gateway_announce(struct supervisor *supervisor, const char *key, const char *detail,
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
        gateway_announce(
            supervisor, "connection-rate",
            report->kind == REPORT_DELAYED ? "delayed" : "look-ups delayed",
            arena_printf("%s are being delayed: connection-rate is %s a second",
                         report->kind == REPORT_DELAYED ? "new connections" : "look-ups",
                         policy_value(policy, "connection-rate")));
    else if (report->kind == REPORT_CROWDED)
        gateway_announce(supervisor, "connections", to,
                         arena_printf("refused %s: too many connections are open (connections=%s)",
                                      to, policy_value(policy, "connections")));
    else if (report->kind == REPORT_PROXY)
        gateway_announce(supervisor, "proxy", to,
                         arena_printf("the operator's proxy did not connect to %s: %s", to,
                                      proxy_failure(report)));
    else if (report->kind == REPORT_ENDED)
        gateway_announce(supervisor, "allow", arena_printf("%s ended", to),
                         arena_printf("ended a connection to %s: update has narrowed allow", to));
    else
        gateway_announce(supervisor, "allow", to,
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
    const struct policy *policy = supervisor->job.policy;
    bool private = report->port >= policy->allow.count;
    string_list list = private ? policy->allow_private : policy->allow;
    size_t index = report->port - (private ? policy->allow.count : 0);

    json_set(entry, "allow", json_string(index < list.count ? list.items[index] : NULL));
    json_set(entry, "count", json_uint(report->sent));
    supervisor_audit(supervisor, entry);
}

bool gateway_report_publish(struct supervisor *supervisor, const struct report *report)
{
    switch (report->kind) {
    case REPORT_OUTBOUND:
    case REPORT_INBOUND:
        supervisor->gateway.last_closed = clock_monotonic();
        audit_connection(supervisor, report);
        return false;
    case REPORT_LOOKUPS:
        audit_lookups(supervisor, report);
        return false;
    case REPORT_RULES_TAKEN:
        supervisor->gateway.has_rules = true;
        return false;
    default:
        announce_refusal(supervisor, report);
        return true;
    }
}

#include "proxy/reports.h"

#include <stdio.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "gateway/proxy_protocol.h"
#include "gateway/report.h"
#include "policy/credentials.h"

static int supervisor = -1;

void reports_open(int socket)
{
    supervisor = socket;
}

static void send_report(struct proxy_report *report, const struct site *site, const char *text)
{
    snprintf(report->text, sizeof(report->text), "%s", text);
    if (site) {
        snprintf(report->host, sizeof(report->host), "%s", site->host);
        report->port = site->port;
    }
    if (fd_send(supervisor, report, sizeof(*report), NULL, 0) < 0)
        _exit(1);
}

int reports_ready(int result)
{
    send_report(&(struct proxy_report){.kind = PROXY_READY}, NULL,
                result < 0 ? error_message() : "");
    return result;
}

void reports_refusal(const struct site *site, const char *cause)
{
    send_report(&(struct proxy_report){.kind = PROXY_REFUSAL}, site, cause);
    report_await_outcome(supervisor, NULL);
}

static const char *read_value(int file)
{
    size_t room = (size_t)2 * CREDENTIAL_LIMIT;
    char *text = arena_alloc(room + 1);
    ssize_t size = pread(file, text, room, 0);

    if (size < 0)
        error_errno("read it");
    return size < 0 ? NULL : credential_value(text, (size_t)size);
}

const char *reports_fetch_value(const char *name)
{
    OWNED_FD int file = -1;

    send_report(&(struct proxy_report){.kind = PROXY_VALUE}, NULL, name);

    const char *value = report_await_outcome(supervisor, &file) < 0 ? NULL : read_value(file);
    if (!value)
        error_prefix("the credential %s", name);
    return value;
}

/* Even a request that carries none needs them all, so that none gets past in its answer. */
static int refresh(struct site *site)
{
    FOR_EACH(secret, site->secrets) {
        const char *value = reports_fetch_value(secret->name);

        if (!value)
            return -1;
        site_set_value(site, secret, value);
    }
    return 0;
}

static void settled(const struct exchange *exchange, unsigned status, bool refused)
{
    struct proxy_report report = {.kind = PROXY_REQUEST, .status = status, .refused = refused};

    snprintf(report.method, sizeof(report.method), "%s", exchange->method.data);
    snprintf(report.used, sizeof(report.used), "%s", exchange->used.data);
    send_report(&report, exchange->site, exchange->path.data);
}

const struct exchange_events reports_events = {refresh, settled};

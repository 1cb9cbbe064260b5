#include "supervisor/credentials.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/own_program.h"
#include "base/text.h"
#include "gateway/gateway.h"
#include "policy/credentials.h"
#include "supervisor/audit.h"
#include "supervisor/client.h"
#include "supervisor/redaction.h"
#include "supervisor/supervisor.h"
#include "supervisor/trust.h"

#define START_PATIENCE (30 * SECOND)
#define STOP_PATIENCE (GATEWAY_LEAVING_TIME + SECOND)

static int value_file(const struct held_proxy *proxy, const char *name)
{
    FOR_EACH(value, proxy->values)
        if (text_equal(value->name, name))
            return value->fd;
    return -1;
}

/* The operator's file is opened anew each time, so that a rotation takes effect at once. */
static int open_value(const struct supervisor *supervisor, const char *name)
{
    const struct policy *policy = supervisor->job.policy;
    const char *path = credential_source_of(policy, name).file;
    struct stat status;

    if (!text_listed(credential_names(policy), name))
        return error_new("this sandbox has none of that name");

    OWNED_FD int file = path ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
                             : fcntl(value_file(&supervisor->proxy, name), F_DUPFD_CLOEXEC, 0);
    if (file < 0 || fstat(file, &status) < 0)
        return error_errno("open %s", path ?: "its value");
    if (!S_ISREG(status.st_mode))
        return error_new("%s is not a regular file: name the file that holds the value", path);
    if (!path && !status.st_size)
        return error_new("no container in this pod has been given that variable");
    return fd_take(&file);
}

static void send_answer(int socket, int result, int file)
{
    struct error outcome = result < 0 ? error_save() : (struct error){0};

    /* The proxy would wait for it for ever. */
    if (fd_send(socket, &outcome, sizeof(outcome), &file, file >= 0) < 0)
        shutdown(socket, SHUT_WR);
}

static void announce(struct supervisor *supervisor, const char *detail, const char *text)
{
    struct control_message notice = control_notice("credentials", detail, text);

    violation_report(supervisor, "credentials", detail, 1, text);
    supervisor_tell_shared_netns(supervisor->job.state_dir, &notice);
}

static void announce_refusal(struct supervisor *supervisor, const struct proxy_report *report)
{
    const char *detail =
        text_printable(arena_printf("%s:%u: %s", report->host, report->port, report->text));

    announce(supervisor, detail, arena_printf("refused a request to %s", detail));
}

static struct json *redacted(const struct supervisor *supervisor, const char *text)
{
    return json_string(supervisor_redact(supervisor, text_printable(text)));
}

static void audit_request(const struct supervisor *supervisor, const struct proxy_report *report)
{
    struct json *entry = supervisor_audit_entry(supervisor, "request");

    json_set(entry, "method", redacted(supervisor, report->method));
    json_set(entry, "host", json_string(text_printable(report->host)));
    json_set(entry, "port", json_uint(report->port));
    json_set(entry, "path", redacted(supervisor, report->text));
    json_set(entry, "status", report->status ? json_uint(report->status) : json_string(NULL));
    json_set(entry, "refused", json_bool(report->refused));
    json_set(entry, "credentials", json_strings(text_split(text_printable(report->used), ",")));
    supervisor_audit(supervisor, entry);
}

/* The report's kind, or -1 once the proxy is gone, is late, or has sent what is no report. */
static int take_report(struct supervisor *supervisor, int64_t limit)
{
    int socket = supervisor->proxy.reports.fd;
    struct proxy_report report;

    if (fd_wait_readable(socket, clock_milliseconds_until(limit)) <= 0 ||
        recv(socket, &report, sizeof(report), MSG_DONTWAIT | MSG_TRUNC) != sizeof(report) ||
        report.kind >= PROXY_REPORT_KINDS)
        return error_new(PROXY_PROGRAM " has died");
    report.host[sizeof(report.host) - 1] = report.method[sizeof(report.method) - 1] = '\0';
    report.used[sizeof(report.used) - 1] = report.text[sizeof(report.text) - 1] = '\0';
    if (report.kind == PROXY_READY)
        return *report.text ? error_new("%s", text_printable(report.text)) : PROXY_READY;

    struct arena_block *mark = arena_mark();
    if (report.kind == PROXY_VALUE) {
        OWNED_FD int file = open_value(supervisor, report.text);

        send_answer(socket, file, file);
    } else if (report.kind == PROXY_REFUSAL) {
        announce_refusal(supervisor, &report);
        send_answer(socket, 0, -1);
    } else {
        audit_request(supervisor, &report);
    }
    arena_release(mark);
    return (int)report.kind;
}

static void end_proxy(struct held_proxy *proxy)
{
    struct error cause = error_save();
    int status;

    if (proxy->pid > 0) {
        kill(proxy->pid, SIGKILL);
        process_reap(proxy->pid, &status);
    }
    proxy->pid = 0;
    fd_close(&proxy->reports.fd);
    FOR_EACH(value, proxy->values)
        fd_close(&value->fd);
    error_restore(&cause);
}

static void on_report(void *context, short ready)
{
    struct supervisor *supervisor = context;

    (void)ready;
    if (take_report(supervisor, 0) > PROXY_READY)
        return;
    end_proxy(&supervisor->proxy);
    announce(supervisor, "proxy lost",
             "the credential proxy has died, so the hosts in credentials are closed");
}

static int hold_values(struct supervisor *supervisor, struct proxy_settings *settings)
{
    const struct supervisor_job *job = &supervisor->job;
    string_list names = credential_names(job->policy);

    settings->credentials = job->policy->credentials;
    settings->salt = job->policy->authority_salt;
    FOR_EACH(name, names) {
        struct credential_source source = credential_source_of(job->policy, *name);
        const char *value = string_map_get(job->plan->credential_values, *name) ?: "";

        if (source.header)
            LIST_APPEND(settings->headers, (struct pair){*name, source.header});
        if (source.file)
            continue;
        if (!*value)
            LIST_APPEND(settings->awaited, *name);

        int fd = memfd_create("credential", MFD_CLOEXEC);
        LIST_APPEND(supervisor->proxy.values, (struct value_file){*name, fd});
        if (fd < 0 || fd_write_all(fd, value, strlen(value)) < 0)
            return error_errno("keep the value of %s", *name);
    }
    return 0;
}

/* A new program image, so that nothing else of the runtime's memory reaches it. */
static int execute(const char *program, const struct proxy_settings *settings)
{
    const int kept[] = {settings->reports,   settings->handovers, settings->host_roots,
                        settings->authority, settings->bundle,    settings->keystore};
    const char *text = json_format(schema_encode(&proxy_settings_schema, settings), false);
    int file = memfd_create("settings", MFD_CLOEXEC);

    if (file < 0 || fd_detach_stdio() < 0 || fd_write_all(file, text, strlen(text)) < 0 ||
        lseek(file, 0, SEEK_SET) < 0 || dup2(file, STDIN_FILENO) < 0)
        return -1;
    FOR_EACH_IN_ARRAY(fd, kept)
        fcntl(*fd, F_SETFD, 0);
    FOR_EACH(fd, settings->roots)
        fcntl(*fd, F_SETFD, 0);
    return execve(program, (char *[]){(char[]){PROXY_PROGRAM}, NULL}, gateway_loader_environment());
}

static int spawn(struct held_proxy *proxy, struct proxy_settings *settings)
{
    const char *program = own_program(PROXY_PROGRAM);
    int reports[2], handovers[2];

    if (!program)
        return -1;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, reports) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, handovers) < 0)
        return error_errno("connect to " PROXY_PROGRAM);
    proxy->reports.fd = reports[0];
    proxy->handovers = handovers[0];
    settings->reports = reports[1];
    settings->handovers = handovers[1];
    /* A proxy that reads no answer must not stall the supervisor. */
    proxy->pid = fcntl(reports[0], F_SETFL, O_NONBLOCK) < 0 ? -1 : fork();
    if (proxy->pid == 0)
        _exit(execute(program, settings));
    fd_close(&reports[1]);
    fd_close(&handovers[1]);
    return proxy->pid < 0 ? error_errno("start " PROXY_PROGRAM) : 0;
}

int credentials_start(struct supervisor *supervisor)
{
    const struct supervisor_job *job = &supervisor->job;
    struct held_proxy *proxy = &supervisor->proxy;
    struct proxy_settings settings = {0};

    proxy->handovers = -1;
    if (job->is_exec || !job->policy->credentials.count)
        return 0;
    loop_add(&supervisor->loop, &proxy->reports, on_report, supervisor);

    int result = trust_open(job, &settings);
    result = result ?: job->first_in_network ? hold_values(supervisor, &settings) : 0;
    result = result ?: spawn(proxy, &settings);
    trust_close(&settings);
    if (result == 0)
        while ((result = take_report(supervisor, clock_monotonic() + START_PATIENCE)) ==
               PROXY_VALUE)
            continue;
    if (result != PROXY_READY || !job->first_in_network)
        end_proxy(proxy);
    return result == PROXY_READY ? 0 : error_wrap("credentials");
}

void credentials_answer(struct supervisor *supervisor, const struct control_message *request,
                        int answer)
{
    /* A pause container has no variables, so its pod's other containers bring the values. */
    int fds[] = {
        openat(supervisor->job.state_dir, TRUST_FOLDER "/" TRUST_AUTHORITY, O_RDONLY | O_CLOEXEC),
        supervisor->policy.pause ? value_file(&supervisor->proxy, request->text) : -1};

    control_answer(answer, 0, fds, supervisor->proxy.pid && fds[0] >= 0 ? 1 + (fds[1] >= 0) : 0);
    fd_close(&fds[0]);
}

void credentials_stop(struct supervisor *supervisor)
{
    int64_t limit = clock_monotonic() + STOP_PATIENCE;

    if (!supervisor->proxy.pid)
        return;
    shutdown(supervisor->proxy.handovers, SHUT_WR);
    while (clock_monotonic() < limit && take_report(supervisor, limit) >= 0)
        continue;
    end_proxy(&supervisor->proxy);
}

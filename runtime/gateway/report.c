#include "gateway/report.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

static int supervisor = -1;

bool report_accept(struct report *report, size_t size)
{
    if (size != sizeof(*report) || report->kind >= REPORT_KINDS || report->port > UINT16_MAX ||
        report->duration < 0 || report->error < 0 || report->error > EHWPOISON ||
        report->sent > INT64_MAX || report->received > INT64_MAX ||
        !memchr(report->name, '\0', sizeof(report->name)))
        return false;
    for (char *at = report->name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("-_.:", *at))
            *at = '?';
    return true;
}

int report_await_outcome(int socket, int *fd)
{
    struct error outcome;
    ssize_t size = fd_receive(socket, &outcome, sizeof(outcome), fd, fd ? 1 : 0);

    if (size < 0)
        return -1;
    if (size != sizeof(outcome))
        return error_new("its process died");
    if (!outcome.message[0])
        return 0;
    outcome.message[sizeof(outcome.message) - 1] = '\0';
    error_restore(&outcome);
    return -1;
}

int report_outcome(int socket, int result)
{
    struct error outcome = result < 0 ? error_save() : (struct error){0};

    return fd_send(socket, &outcome, sizeof(outcome), NULL, 0) < 0 ? -1 : result;
}

void report_open(int socket)
{
    supervisor = socket;
}

void report_send(const struct report *report)
{
    if (fd_send(supervisor, report, sizeof(*report), NULL, 0) < 0)
        _exit(1);
}

void report_refusal(enum report_kind kind, const char *name, const struct in6_addr *address,
                    uint16_t port)
{
    struct report report = {
        .kind = kind, .port = port, .address = address ? *address : in6addr_any};

    snprintf(report.name, sizeof(report.name), "%s", name ?: "");
    report_send(&report);
    recv(supervisor, &(char){0}, 1, 0);
}

#include "gateway/report.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

static int supervisor = -1, new_rules = -1;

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

/* A message is one byte. With a descriptor it is new rules, and without an answer. */
static ssize_t receive(bool *is_answer)
{
    int file = -1;
    ssize_t size = fd_receive(supervisor, &(char){0}, 1, &file, 1);

    *is_answer = file < 0;
    if (file >= 0) {
        fd_close(&new_rules);
        new_rules = file;
    }
    return size;
}

bool report_hear(void)
{
    return receive(&(bool){false}) > 0;
}

int report_take_rules(void)
{
    return fd_take(&new_rules);
}

void report_and_wait(const struct report *report)
{
    bool answered = false;

    report_send(report);
    while (!answered && receive(&answered) > 0)
        continue;
}

void report_refusal(enum report_kind kind, const char *name, const struct in6_addr *address,
                    uint16_t port)
{
    struct report report = {
        .kind = kind, .port = port, .address = address ? *address : in6addr_any};

    snprintf(report.name, sizeof(report.name), "%s", name ?: "");
    report_and_wait(&report);
}

#include "template/image/tool.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/host_program.h"
#include "base/process.h"
#include "base/text.h"

enum { LONGEST_LINE = 600, TICK_MILLISECONDS = 100, CANNOT_RUN = 127 };

struct lines {
    char current[LONGEST_LINE + 1], last[LONGEST_LINE + 1];
    size_t length;
};

const char *tool_find(const char *name)
{
    const char *path = host_program(name);

    if (!path)
        error_new("%s is not installed: install the packages skopeo and umoci", name);
    return path;
}

static _Noreturn void become(const struct tool *tool, int errors, pid_t parent)
{
    int output = tool->output < 0 ? -1 : fcntl(tool->output, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    process_reset_signals();
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent || fd_detach_stdio() < 0 ||
        (output >= 0 && dup2(output, STDOUT_FILENO) < 0) || dup2(errors, STDERR_FILENO) < 0)
        _exit(CANNOT_RUN);
    execv(tool->argv.items[0], (char *const *)tool->argv.items);
    perror(tool->argv.items[0]);
    _exit(CANNOT_RUN);
}

static int watch(const struct tool *tool, const char *line)
{
    return tool->watch ? tool->watch(line, tool->context) : 0;
}

static int end_line(const struct tool *tool, struct lines *lines)
{
    if (!lines->length)
        return 0;
    memcpy(lines->last, lines->current, lines->length);
    lines->last[lines->length] = '\0';
    lines->length = 0;
    return watch(tool, lines->last);
}

/* Reads all that the pipe holds, and closes it at its end. */
static int drain(const struct tool *tool, int *errors, struct lines *lines)
{
    char bytes[4096];
    ssize_t size = -1;

    while (*errors >= 0 && (size = read(*errors, bytes, sizeof(bytes))) > 0)
        for (const char *byte = bytes; byte < bytes + size; byte++) {
            if (*byte == '\n' && end_line(tool, lines) < 0)
                return -1;
            if (*byte != '\n' && lines->length < LONGEST_LINE)
                lines->current[lines->length++] = *byte;
        }
    if (size == 0)
        fd_close(errors);
    return 0;
}

/* Until the tool ends, not its pipe, which a credential helper's daemon may keep open. */
static int follow(const struct tool *tool, pid_t child, int *errors, struct lines *lines)
{
    OWNED_FD int ended = process_pidfd(child);

    while (ended >= 0) {
        struct pollfd events[] = {{ended, POLLIN, 0}, {*errors, POLLIN, 0}};

        if (poll(events, ARRAY_SIZE(events), TICK_MILLISECONDS) < 0 && errno != EINTR)
            return error_errno("wait for %s", tool->argv.items[0]);
        if (drain(tool, errors, lines) < 0 || watch(tool, NULL) < 0)
            return -1;
        if (events[0].revents)
            return end_line(tool, lines);
    }
    return -1;
}

/* Without what skopeo, umoci and agentsbx put around their messages. */
static const char *bare_message(const char *line)
{
    static const char field[] = " msg=\"";
    const char *quoted = text_after(line, "time=") ? strstr(line, field) : NULL;
    char *message = arena_alloc(strlen(line) + 1), *end = message;

    if (!quoted) {
        line = text_trim(line);
        return text_after(line, "\u2a2f ") ?: text_after(line, "agentsbx: ") ?: line;
    }
    for (quoted += strlen(field); *quoted && *quoted != '"'; quoted++)
        *end++ = *quoted == '\\' && (quoted[1] == '"' || quoted[1] == '\\') ? *++quoted : *quoted;
    return message;
}

int tool_run(const struct tool *tool)
{
    struct lines lines = {0};
    pid_t parent = getpid();
    int ends[2], status;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno("make a pipe");

    OWNED_FD int errors = ends[0];
    pid_t child = fcntl(errors, F_SETFL, O_NONBLOCK) < 0 ? -1 : fork();
    if (child == 0)
        become(tool, ends[1], parent);
    fd_close(&ends[1]);
    if (child < 0)
        return error_errno("start %s", tool->argv.items[0]);

    int result = follow(tool, child, &errors, &lines);
    if (result < 0)
        kill(child, SIGKILL);
    if (process_reap(child, &status) < 0 || result < 0)
        return -1;
    if (status == 0)
        return 0;
    if (*lines.last)
        return error_new("%s", bare_message(lines.last));
    return error_new("%s %s", tool->argv.items[0], process_describe_end("ended with code", status));
}

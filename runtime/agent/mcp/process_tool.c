#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/command.h"
#include "agent/mcp/settings.h"
#include "agent/mcp/tools.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"

#define PATIENCE (5 * SECOND)

/* Returns once the log is longer than `offset` or the process has ended, or after PATIENCE. */
static int await_output(const struct tool_call *call, const char *id, size_t offset)
{
    int64_t deadline = clock_monotonic() + PATIENCE;
    char bytes[16 << 10];
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno("make a pipe");

    OWNED_FD int log = ends[0];
    pid_t follower = call_spawn(WORDS("logs", "--follow", "--exec", id, "--", settings.id),
                                (int[]){-1, ends[1], -1});
    fd_close(&ends[1]);
    if (follower < 0)
        return -1;

    struct pollfd watched[] = {{log, POLLIN, 0}, {call->cancel, POLLIN, 0}};
    for (size_t seen = 0; seen <= offset;) {
        if (poll(watched, ARRAY_SIZE(watched), clock_milliseconds_until(deadline)) <= 0 ||
            watched[1].revents)
            break;

        ssize_t size = read(log, bytes, sizeof(bytes));
        if (size <= 0)
            break;
        seen += (size_t)size;
    }
    kill(follower, SIGKILL);
    return process_reap(follower, &(int){0});
}

static void add_page(struct tool_call *call, const char *bytes, size_t size, size_t offset,
                     bool growing)
{
    size_t next = result_page(&call->result, bytes, size, offset);

    if (next < size)
        result_note(&call->result, "%zu more bytes follow: read on at offset %zu", size - next,
                    next);
    else if (growing)
        result_note(&call->result, "it is still running: read on at offset %zu", next);
    else
        result_note(&call->result, "the output ends here, at offset %zu", next);
}

static void note_end(struct tool_call *call, const struct json *record)
{
    result_note(&call->result, "it has ended with exit code %s (%s)",
                json_get(record, "exitCode")->text ?: "unknown", json_get(record, "reason")->text);
}

static int read_process(struct tool_call *call, const char *id, size_t offset)
{
    size_t size;

    if (await_output(call, id, offset) < 0)
        return -1;

    /* The record first: once there is one, the log is whole. */
    const struct json *record = background_record(settings.id, id);
    const char *bytes = background_read(settings.id, id, &size);
    if (!bytes)
        return -1;
    add_page(call, bytes, size, offset, !record);
    if (record)
        note_end(call, record);
    return 0;
}

static int read_kept(struct tool_call *call, const char *id, size_t offset)
{
    size_t size;
    const char *bytes = result_kept(id, &size);

    if (bytes)
        add_page(call, bytes, size, offset, false);
    return bytes ? 0 : -1;
}

static int write_process(struct tool_call *call, const char *id)
{
    const char *input = argument_text(call, "input");

    if (!input)
        return error_new("write needs the argument input");
    if (background_write(settings.id, id, input, strlen(input), PATIENCE / MILLISECOND) < 0)
        return -1;
    result_note(&call->result, "wrote %zu bytes", strlen(input));
    return 0;
}

static int kill_process(struct tool_call *call, const char *id)
{
    const struct json *record =
        background_kill(settings.id, id, NULL) < 0 ? NULL : background_record(settings.id, id);

    if (record)
        note_end(call, record);
    return record ? 0 : -1;
}

static int run(struct tool_call *call)
{
    const char *id = argument_text(call, "id"), *action = argument_text(call, "action");
    double offset = strtod(argument_text(call, "offset") ?: "0", NULL);
    bool kept = text_after(id, OUTPUT_ID_PREFIX), reads = text_equal(action, "read");

    if (offset < 0 || offset > UINT32_MAX)
        return error_new("offset is a count of bytes, from 0");
    if (kept && !reads)
        return error_new("%.64s is the output of a call that has ended: it can only be read", id);
    if (reads)
        return (kept ? read_kept : read_process)(call, id, (size_t)offset);
    return text_equal(action, "write") ? write_process(call, id) : kill_process(call, id);
}

static const char *describe(void)
{
    return "Follow a process that run started in the background, or page through an output of "
           "which the middle was left out. `read` returns up to 32 KiB from `offset`, the next "
           "offset, and whether the process has ended; with nothing new, it waits up to 5 "
           "seconds. `write` sends `input` to its standard input. `kill` ends it and all that it "
           "started.";
}

const struct tool mcp_tool_process = {
    .name = "process",
    .title = "Read, feed or kill a process",
    .describe = describe,
    .parameters =
        (const struct parameter[]){
            {"id", "string", "The id that an earlier result gave", .required = true},
            {"action", "string", "What to do", .required = true, .choices = "read, write, kill"},
            {"offset", "integer", .description = "For read: the byte to start at (default 0)"},
            {"input", "string", .description = "For write: the text. End a line with a line feed"},
            {0},
        },
    .run = run,
};

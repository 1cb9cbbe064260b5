/* `agentsbx cell`. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent/cell/cell.h"
#include "agent/invocation.h"
#include "base/cell_protocol.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"

/* Whether standard output and error are in the middle of a line. */
static bool in_line[STDERR_FILENO + 1];
static int write_error;

static void print_text(void *context, int fd, const char *text)
{
    (void)context;
    /* Later text would leave a gap in the middle of the output. */
    if (fd == STDOUT_FILENO && write_error)
        return;
    if (fd_write_all(fd, text, strlen(text)) < 0 && fd == STDOUT_FILENO)
        write_error = fd_fault(fd, error_number());
    if (*text)
        in_line[fd] = !text_ends_with(text, "\n");
}

static void print_line(int fd, const char *prefix, const char *text)
{
    print_text(NULL, fd, in_line[fd] ? "\n" : "");
    print_text(NULL, fd, prefix);
    print_text(NULL, fd, text);
    print_text(NULL, fd, in_line[fd] ? "\n" : "");
}

static void print_display(void *context, const struct cell_display *display)
{
    (void)context;
    print_line(STDOUT_FILENO, "", display->text);
}

static void print_ending(const struct cell_result *result)
{
    if (*result->error.traceback)
        print_line(STDERR_FILENO, "", result->error.traceback);
    FOR_EACH(notice, result->notices)
        print_line(STDERR_FILENO, "agentsbx: ", *notice);
}

/* Ctrl-C interrupts the cell, whose result is still printed. */
static int catch_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    int fd = signalfd(-1, &signals, SFD_CLOEXEC);
    return fd < 0 ? error_errno("listen for signals") : fd;
}

static bool truncates(const struct cell_result *result)
{
    const struct json *setting = json_get(json_get(result->record, "policy"), "on-overflow");

    return setting && text_equal(setting->text, "truncate");
}

static int run(bool json)
{
    struct cell_link link = {.id = invocation.arguments.items[0]};
    struct cell_result result;
    struct cell_request request = {
        .context = flag_value(invocation.flags, "context"),
        .timeout_text = flag_value(invocation.flags, "timeout"),
        .loss_fails = !json && !isatty(STDOUT_FILENO),
        .on_text = json ? NULL : print_text,
        .on_display = json ? NULL : print_display,
    };

    if (cell_language_parse(flag_value(invocation.flags, "language") ?: "python",
                            &request.language) < 0)
        return -1;
    if (flag_value(invocation.flags, "restart") &&
        cell_end_context(&link, request.language, request.context) < 0)
        return -1;
    request.code = file_read_fd(STDIN_FILENO, CELL_CODE_LIMIT, &request.size);
    if (!request.code)
        return error_number() == EFBIG ? error_new(CELL_TOO_LARGE)
                                       : error_wrap("the code on standard input");

    OWNED_FD int signals = catch_signals();
    request.cancel = &signals;
    int outcome = signals < 0 ? -1 : cell_run(&link, &request, &result);
    cell_link_close(&link);
    if (outcome < 0)
        return -1;
    if (json)
        fputs(json_format(cell_result_json(&result), false), stdout);
    else
        print_ending(&result);
    if (!write_error)
        return result.exit_code;
    error_record(write_error, "stdout could not be written");
    log_error("%s", error_message());
    return result.exit_code || truncates(&result) ? result.exit_code : LOST_OUTPUT_EXIT_CODE;
}

int cell_main(void)
{
    bool json = flag_value(invocation.flags, "json");
    int exit_code = run(json);

    if (exit_code < 0 && json) {
        struct json *failure = json_new(JSON_OBJECT);

        json_set(failure, "error", json_string(text_printable(error_message())));
        fputs(json_format(failure, false), stdout);
    }
    return exit_code;
}

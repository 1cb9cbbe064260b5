#include "cli/json_result.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/base64.h"
#include "base/file.h"
#include "base/log.h"
#include "base/redirect.h"
#include "base/task.h"
#include "base/text.h"
#include "linux/confine.h"
#include "record/history.h"

bool json_result_wanted;

static bool collecting;
static int stdio[3], warnings; /* while collecting, `stdio` holds the caller's own */

int json_result_begin(struct launch_options *launch)
{
    if (!json_result_wanted)
        return 0;
    stdio[STDIN_FILENO] = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    stdio[STDOUT_FILENO] = memfd_create("stdout", MFD_CLOEXEC);
    stdio[STDERR_FILENO] = memfd_create("stderr", MFD_CLOEXEC);
    warnings = memfd_create("warnings", MFD_CLOEXEC);
    if (stdio[STDIN_FILENO] < 0 || stdio[STDOUT_FILENO] < 0 || stdio[STDERR_FILENO] < 0 ||
        warnings < 0)
        return error_errno("make room for the output");
    launch->reader = READER_JSON;
    log_divert_warnings(warnings);
    collecting = true;
    return stdio_swap(stdio);
}

static int stop_collecting(void)
{
    if (!collecting)
        return 0;
    collecting = false;
    log_divert_warnings(-1);
    return stdio_swap(stdio);
}

/* Our JSON strings cannot hold a NUL. */
static bool is_text(const char *bytes, size_t size)
{
    for (size_t at = 0, length; at < size; at += length)
        if (!bytes[at] || !(length = text_utf8_length(bytes + at, size - at)))
            return false;
    return true;
}

static int add_stream(struct json *stream, int file)
{
    size_t size;
    const char *bytes = file_read_back(file, SSIZE_MAX, &size);

    if (!bytes)
        return -1;
    if (is_text(bytes, size))
        json_set(stream, "text", json_string(bytes));
    else
        json_set(stream, "base64", json_string(base64_encode(bytes, size)));
    return 0;
}

static int print_line(const struct json *record)
{
    const char *line = json_format(record, false);

    return fd_write_all(STDOUT_FILENO, line, strlen(line)) < 0 ? error_wrap("standard output") : 0;
}

static void unblock_signals(void)
{
    sigset_t none;

    /* The foreground blocked them all, and a reader may stall. */
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* In a child, since no privileged process reads a workload's bytes. */
static int print_with_output(void *record)
{
    static const struct confine_call calls[] = {CONFINE_ANY(lseek), CONFINE_ANY(read),
                                                CONFINE_ANY(write)};

    unblock_signals();
    if (confine_process(calls, ARRAY_SIZE(calls)) < 0 ||
        add_stream(json_get(record, "stdout"), stdio[STDOUT_FILENO]) < 0 ||
        add_stream(json_get(record, "stderr"), stdio[STDERR_FILENO]) < 0)
        return -1;
    return print_line(record);
}

static int print_without_output(struct json *record)
{
    json_set(json_get(record, "stdout"), "text", json_string(""));
    json_set(json_get(record, "stderr"), "text", json_string(""));
    unblock_signals();
    return print_line(record);
}

static int print_result(const struct container *container, const char *exec_id)
{
    const struct state *state = &container->state;
    const struct history history = history_of(state->records, container->id, state->created);
    struct json *record =
        exec_id ? history_exec(&history, exec_id, true) : history_main(&history, true);
    struct task printer;

    if (!record || stop_collecting() < 0)
        return -1;
    string_list own = text_split(file_read_back(warnings, SSIZE_MAX, NULL) ?: "", "\n");
    FOR_EACH(warning, own)
        json_append(json_get(record, "notices"),
                    json_string(text_after(*warning, LOG_WARNING_PREFIX)));
    if (lseek(stdio[STDOUT_FILENO], 0, SEEK_END) == 0 &&
        lseek(stdio[STDERR_FILENO], 0, SEEK_END) == 0)
        return print_without_output(record);
    return task_start(&printer, print_with_output, record) < 0 ? -1 : task_finish(&printer);
}

int json_result_end(const struct container *container, const char *exec_id, int exit_code)
{
    if (!json_result_wanted || exit_code < 0 || print_result(container, exec_id) == 0)
        return exit_code;
    return error_wrap("the command ended with code %d, but --json has no result", exit_code);
}

static void print_members(const char *key, const char *text, const char *exec_id)
{
    struct json *object = json_new(JSON_OBJECT);

    json_set(object, key, json_string(text));
    if (exec_id)
        json_set(object, "execId", json_string(exec_id));
    fputs(json_format(object, false), stdout);
}

void json_result_print_error(void)
{
    if (json_result_wanted && stop_collecting() == 0)
        print_members("error", text_printable(error_message()), NULL);
}

void json_result_print_id(const char *id, const char *exec_id)
{
    if (json_result_wanted)
        print_members("id", id, exec_id);
    else
        puts(exec_id ?: id);
}

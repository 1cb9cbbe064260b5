#include <stdio.h>

#include "base/error.h"
#include "cli/command.h"
#include "record/history.h"

static bool execs, wait;
static const char *exec_id;

static const struct flag flags[] = {
    {"execs", .on = &execs, .help = "print the records of its execs instead, oldest first"},
    {"exec", .text = &exec_id, .value_name = "EXEC", .help = "print the record of that exec"},
    {"wait", .on = &wait, .help = "if the command is running, wait for its end"},
    {0},
};

static int run(const struct runtime *runtime, string_list arguments)
{
    struct history history;

    if (execs && (exec_id || wait))
        return error_new("--execs lists the execs that have ended: drop it, or --exec and --wait");
    if (history_find(runtime->records, arguments.items[0], &history) < 0)
        return -1;

    const struct json *result = execs     ? history_execs(&history)
                                : exec_id ? history_exec(&history, exec_id, wait)
                                          : history_main(&history, wait);
    if (!result)
        return -1;
    fputs(json_format(result, true), stdout);
    return 0;
}

const struct command command_result = {
    .name = "result",
    .usage = "ID",
    .summary = "print the record of why a command ended, as JSON",
    .flags = flags,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};

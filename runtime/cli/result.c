#include <stdio.h>

#include "cli/command.h"
#include "record/store.h"

static bool execs;

static const struct flag flags[] = {
    {"execs", .on = &execs, .help = "print the records of its execs instead, oldest first"},
    {0},
};

static int run(const struct runtime *runtime, string_list arguments)
{
    const struct json *result =
        (execs ? record_of_execs : record_of_container)(runtime->records, arguments.items[0]);

    if (!result)
        return -1;
    fputs(json_format(result, true), stdout);
    return 0;
}

const struct command command_result = {
    .name = "result",
    .usage = "ID",
    .summary = "print the record of why a container ended, as JSON",
    .flags = flags,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};

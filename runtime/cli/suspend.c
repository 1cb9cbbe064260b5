#include "cli/command.h"
#include "files/persist/persist.h"

static int run(const struct runtime *runtime, string_list arguments)
{
    return persist_suspend(runtime, arguments.items[0]);
}

const struct command command_suspend = {
    .name = "suspend",
    .usage = "ID",
    .summary = "put a persistent sandbox to sleep, until `exec` or `cp` wakes it",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};

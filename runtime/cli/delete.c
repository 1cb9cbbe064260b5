#include "cli/command.h"
#include "files/persist/persist.h"

static bool force;

static const struct flag flags[] = {
    {"force", 'f', .on = &force, .help = "kill it first if it is still running"},
    {0},
};

static int run(const struct runtime *runtime, string_list arguments)
{
    return persist_delete(runtime, arguments.items[0], force);
}

const struct command command_delete = {
    .name = "delete",
    .usage = "ID",
    .summary = "remove a container that has stopped",
    .flags = flags,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};

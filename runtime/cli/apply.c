#include "cli/command.h"
#include "files/draft/draft.h"

static bool force;

static const struct flag flags[] = {
    {"force", .on = &force, .help = "overwrite files that the host has changed meanwhile"},
    {0},
};

static int run(const struct runtime *runtime, string_list arguments)
{
    (void)runtime;
    return draft_apply(arguments.items[0],
                       (string_list){arguments.items + 1, arguments.count - 1, 0}, force);
}

const struct command command_apply = {
    .name = "apply",
    .usage = "ID [PATH...]",
    .summary = "write a draft's changes to its workspace, and its commits to a branch",
    .flags = flags,
    .min_arguments = 1,
    .max_arguments = ANY_NUMBER,
    .run = run,
};

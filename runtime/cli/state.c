#include <stdio.h>

#include "cli/command.h"
#include "container/container.h"
#include "files/persist/persist.h"

static int run(const struct runtime *runtime, string_list arguments)
{
    const char *id = arguments.items[0];
    struct container container;
    bool found = container_open(runtime, id, LOCK_NONE, &container) == 0;

    if (!found && error_number() != ENOENT)
        return -1;

    const struct json *state =
        found ? container_describe(&container) : persist_describe(runtime, id);
    if (!state)
        return -1;
    fputs(json_format(state, true), stdout);
    return 0;
}

const struct command command_state = {
    .name = "state",
    .usage = "ID",
    .summary = "print a container's state as JSON",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};

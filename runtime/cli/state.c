#include <stdio.h>

#include "cli/command.h"
#include "container/container.h"

static int run(const struct runtime *runtime, string_list arguments)
{
    struct container container;

    if (container_open(runtime, arguments.items[0], LOCK_NONE, &container) < 0)
        return -1;
    fputs(json_format(container_describe(&container), true), stdout);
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

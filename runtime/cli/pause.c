#include "cli/command.h"
#include "container/lifecycle.h"

static int run(const struct runtime *runtime, string_list arguments)
{
    struct container container;

    if (container_open(runtime, arguments.items[0], LOCK_SHARED, &container) < 0)
        return -1;
    return container_pause(&container);
}

const struct command command_pause = {
    .name = "pause",
    .usage = "ID",
    .summary = "freeze every process of a container, and its deadlines",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};

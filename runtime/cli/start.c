#include "cli/command.h"
#include "container/lifecycle.h"

static int run(const struct runtime *runtime, string_list arguments)
{
    struct container container;
    int notify;

    if (container_open(runtime, arguments.items[0], LOCK_EXCLUSIVE, &container) < 0 ||
        container_load_config(&container) < 0 ||
        container_tighten(&container, MOMENT_RUNNING, &container.stored.policy) < 0 ||
        container_start(&container, &notify) < 0)
        return -1;
    return container_await_ready(&container, notify);
}

const struct command command_start = {
    .name = "start",
    .usage = "ID",
    .summary = "run the program of a created container",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};

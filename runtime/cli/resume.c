#include "cli/command.h"
#include "container/lifecycle.h"

static int run(const struct runtime *runtime, string_list arguments)
{
    struct container container;

    if (container_open(runtime, arguments.items[0], LOCK_SHARED, &container) < 0)
        return -1;
    return container_resume(&container);
}

const struct command command_resume = {
    .name = "resume",
    .usage = "ID",
    .summary = "thaw a paused container",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};

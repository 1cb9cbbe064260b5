#include "cli/launch_flags.h"

static int run(const struct runtime *runtime, string_list arguments)
{
    struct create_options options;
    struct container container;
    struct launched launched;
    struct bundle bundle;

    if (create_flags_read(true, &options, &bundle) < 0 ||
        container_claim(runtime, arguments.items[0], &container) < 0)
        return -1;
    return container_create(&container, &bundle, &options, &launched);
}

const struct command command_create = {
    .name = "create",
    .usage = "ID",
    .summary = "create a container from a bundle, ready to start",
    .shared_flags = create_flags,
    .min_arguments = 1,
    .max_arguments = 1,
    .sealed = true,
    .run = run,
};

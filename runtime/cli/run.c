#include "container/run.h"

#include "cli/launch_flags.h"

static struct run_options options;
static bool detach;

static const struct flag flags[] = {
    {"detach", 'd', .on = &detach, .help = "return once it has started"},
    {"keep", .on = &options.keep, .help = "don't delete it when it ends"},
    {"no-subreaper", .on = &options.no_subreaper, .help = "don't adopt its orphans"},
    {0},
};

static int run(const struct runtime *runtime, string_list arguments)
{
    struct container container;
    struct bundle bundle;

    if (create_flags_read(detach, &options.create, &bundle) < 0 ||
        container_claim(runtime, arguments.items[0], &container) < 0)
        return -1;
    return container_run(&container, &bundle, &options);
}

const struct command command_run = {
    .name = "run",
    .usage = "ID",
    .summary = "create and start a container, wait for it, and delete it",
    .flags = flags,
    .shared_flags = create_flags,
    .min_arguments = 1,
    .max_arguments = 1,
    .sealed = true,
    .run = run,
};

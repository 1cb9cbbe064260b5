#include "install/setup.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"

static bool apply;
static const char *config;

static const struct flag flags[] = {
    {"apply", .on = &apply, .help = "make the change, and keep a backup of the old file"},
    {"config", .text = &config, .value_name = "FILE",
     .help = "the engine's file, if it is not in the usual place"},
    {0},
};

static int run(const struct runtime *runtime, string_list arguments)
{
    const struct policy_sources *sources = &runtime->policy;
    const struct engine *engine = engine_find(arguments.items[0]);
    struct registry registry;

    if (!engine)
        return -1;
    if (sources->profile || sources->settings.count || (sources->file && engine->file))
        return error_new("an engine would not see --policy, --profile or --set: write a profile "
                         "in /etc/agentsbx/policy.json instead");
    if (config && (!engine->file || text_empty(config)))
        return error_new("--config names the file of docker, podman, containerd or cri-o");
    if (registry_gather(sources, &registry) < 0)
        return -1;
    return (apply ? setup_apply : setup_print)(engine, &registry, config);
}

const struct command command_setup = {
    .name = "setup",
    .usage = "docker|podman|containerd|cri-o|kubernetes",
    .summary = "register agentsbx, and a runtime for each profile, with an engine",
    .flags = flags,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};

#include "install/setup.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "install/microvm.h"

static bool apply;
static const char *config, *kernel;

static const struct flag flags[] = {
    {"apply", .on = &apply, .help = "make the change, and keep a backup of the old file"},
    {"config", .text = &config, .value_name = "FILE",
     .help = "the engine's file, if it is not in the usual place"},
    {"kernel", .text = &kernel, .value_name = "FILE",
     .help = "for microvm: the guest's boot/vmlinuz-RELEASE, if not Debian's cloud kernel"},
    {0},
};

static int register_with(const struct policy_sources *sources, const char *name)
{
    const struct engine *engine = engine_find(name);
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

static int run(const struct runtime *runtime, string_list arguments)
{
    bool microvm = text_equal(arguments.items[0], "microvm");

    if (microvm ? config : kernel)
        return error_new("--kernel is for microvm alone, and --config for an engine");
    return microvm ? microvm_setup(&runtime->policy, kernel)
                   : register_with(&runtime->policy, arguments.items[0]);
}

const struct command command_setup = {
    .name = "setup",
    .usage = "docker|podman|containerd|cri-o|kubernetes|microvm",
    .summary = "register agentsbx's runtimes with an engine, or make the microVM's files",
    .flags = flags,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};

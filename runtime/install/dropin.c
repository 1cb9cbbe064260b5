/* Podman and CRI-O read a folder of drop-in files, so one of those is ours alone. */
#include "base/arena.h"
#include "base/text.h"
#include "install/engine.h"
#include "install/toml.h"

#define HEADER "# `agentsbx setup` rewrites this file. Put settings of your own in another.\n"

static int plan_podman(const struct registry *registry, struct change *change)
{
    string_list lines = {0};

    LIST_APPEND(lines, HEADER "[engine.runtimes]\n");
    FOR_EACH(runtime, registry->runtimes)
        LIST_APPEND(lines, arena_printf("%s = [%s]\n", runtime->name, toml_quote(runtime->link)));
    change->after = change->fragment = text_join(lines, "");
    return 0;
}

static int plan_crio(const struct registry *registry, struct change *change)
{
    string_list tables = {0};

    LIST_APPEND(tables, HEADER);
    FOR_EACH(runtime, registry->runtimes)
        LIST_APPEND(tables, arena_printf("[crio.runtime.runtimes.%s]\n"
                                         "runtime_path = %s\n"
                                         "runtime_type = \"oci\"\n"
                                         "runtime_root = \"/run/agentsbx\"\n",
                                         runtime->name, toml_quote(runtime->link)));
    change->after = change->fragment = text_join(tables, "\n");
    return 0;
}

const struct engine engine_podman = {
    .name = "podman",
    .program = "podman",
    .file = "containers/containers.conf.d/50-agentsbx.conf",
    .first_run = "podman run --rm --runtime=agentsbx busybox echo hello",
    .needs_links = true,
    .runs_rootless = true,
    .plan = plan_podman,
};

const struct engine engine_crio = {
    .name = "cri-o",
    .program = "crio",
    .file = "crio/crio.conf.d/50-agentsbx.conf",
    .reload = "restart crio",
    .first_run = "agentsbx setup kubernetes",
    .needs_links = true,
    .plan = plan_crio,
};

/* A cluster learns of the runtimes through RuntimeClasses. */
#include "base/arena.h"
#include "base/text.h"
#include "install/engine.h"

#define NODE_LABEL "agentsbx.io/runtime"

/* The overhead is for the supervisors and the gateway, which run outside the pod's limits. */
static const char *runtime_class(const char *name)
{
    return arena_printf("apiVersion: node.k8s.io/v1\n"
                        "kind: RuntimeClass\n"
                        "metadata:\n"
                        "  name: %s\n"
                        "handler: %s\n"
                        "overhead:\n"
                        "  podFixed:\n"
                        "    cpu: 10m\n"
                        "    memory: 8Mi\n"
                        "scheduling:\n"
                        "  nodeSelector:\n"
                        "    " NODE_LABEL ": \"true\"\n",
                        name, name);
}

static int plan(const struct registry *registry, struct change *change)
{
    string_list classes = {0};
    bool has_gvisor = false;

    FOR_EACH(runtime, registry->runtimes) {
        if (!runtime->is_isolation)
            LIST_APPEND(classes, runtime_class(runtime->name));
        has_gvisor |= !runtime->is_isolation && text_equal(runtime->profile, "gvisor");
    }
    /* The engines of this machine say nothing of the nodes'. A pod fails on a node that lacks it.
     */
    if (!has_gvisor)
        LIST_APPEND(classes, runtime_class("agentsbx-gvisor"));
    change->after = change->fragment = text_join(classes, "---\n");
    return 0;
}

const struct engine engine_kubernetes = {
    .name = "kubernetes",
    .program = "kubectl",
    .first_run = "kubectl label node NODE " NODE_LABEL "=true",
    .plan = plan,
};

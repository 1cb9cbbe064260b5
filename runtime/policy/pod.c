#include "policy/pod.h"

#include <sys/param.h>
#include <sys/resource.h>

#include "base/text.h"
#include "policy/limits.h"
#include "policy/units.h"

#define PAUSE_SOURCE "pause container"

enum { PAUSE_CPUS = 100, PAUSE_CPU_SECONDS = 60 };

static const char *container_type(const struct oci_config *config)
{
    return string_map_get(config->annotations, "io.kubernetes.cri.container-type")
               ?: string_map_get(config->annotations, "io.kubernetes.cri-o.ContainerType");
}

static bool is_podmans(const struct oci_config *config)
{
    return text_equal(string_map_get(config->annotations, "io.container.manager"), "libpod");
}

bool pod_is_member(const struct oci_config *config)
{
    return container_type(config) && !is_podmans(config);
}

/* Podman does not mark its infra container, so that is known by its command. */
static bool runs_infra_command(const struct oci_process *process)
{
    const char *command = process ? text_join(process->args, " ") : "";

    return text_equal(command, "/catatonit -P") || text_equal(command, "/pause");
}

bool pod_is_pause(const struct oci_config *config)
{
    return text_equal(container_type(config), "sandbox") ||
           (is_podmans(config) && runs_infra_command(config->process));
}

void pod_close_network(struct policy *policy)
{
    static const enum key_id keys[] = {KEY_NETWORK, KEY_ALLOW, KEY_ALLOW_PRIVATE, KEY_INGRESS,
                                       KEY_CREDENTIALS};

    FOR_EACH_IN_ARRAY(id, keys) {
        key_set(policy, &policy_keys[*id], key_at_level(&policy_keys[*id], LEVEL_STRICT));
        policy->terms[*id].source = PAUSE_SOURCE;
    }
}

static void lower(struct policy *policy, enum key_id id, uint64_t limit)
{
    if (key_get(policy, &policy_keys[id]).number <= limit)
        return;
    key_set(policy, &policy_keys[id], (struct setting){.number = limit});
    policy->terms[id].granted = limit;
    policy->terms[id].source = PAUSE_SOURCE;
}

/* On cgroup v1 the kernel refuses a quota above that of the pod's own cgroup. */
static uint64_t pod_cpus(const struct oci_config *config)
{
    const char *quota = string_map_get(config->annotations, "io.kubernetes.cri.sandbox-cpu-quota");
    const char *period =
        string_map_get(config->annotations, "io.kubernetes.cri.sandbox-cpu-period");
    int64_t used, every;

    if (!quota || !period || text_to_int(quota, 1, INT32_MAX, &used) < 0 ||
        text_to_int(period, 1, INT32_MAX, &every) < 0)
        return POLICY_NONE;
    return MAX((uint64_t)(used * 1000 / every), policy_keys[KEY_CPUS].min);
}

void pod_limit_pause(struct policy *policy, struct oci_config *config)
{
    static const struct {
        enum key_id id;
        uint64_t limit;
    } limits[] = {
        {KEY_OUTPUT, 0}, {KEY_OUTPUT_TAIL, 0}, {KEY_MEMORY, 32 * MIB}, {KEY_CPUS, PAUSE_CPUS},
        {KEY_PIDS, 2},   {KEY_OPEN_FILES, 64}, {KEY_FILE_SIZE, 0},
    };

    policy->pause = true;
    policy->timeout = POLICY_NONE;
    policy->terms[KEY_TIMEOUT].source = PAUSE_SOURCE;
    FOR_EACH_IN_ARRAY(entry, limits)
        lower(policy, entry->id, entry->limit);
    lower(policy, KEY_CPUS, pod_cpus(config));
    /* A real pause never computes, and this holds where no cgroup does. */
    if (config->process)
        limits_lower(config->process, RLIMIT_CPU, PAUSE_CPU_SECONDS);
}

#include "policy/limits.h"

#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/arena.h"
#include "base/text.h"
#include "policy/message.h"
#include "policy/units.h"

/* The kernel's own default, and the least quota that it takes, in microseconds. */
enum { CPU_PERIOD = 100000, LEAST_CPU_QUOTA = 1000 };

/* A limit that the config gives: POLICY_NONE if it lifts it. A file in `unified` has the last word
 * on cgroup v2, so it is read first. */
typedef optional_uint given_limit;

static given_limit from_file(const char *text)
{
    uint64_t number;

    return (given_limit){size_parse(folded(text), &number) ? number : POLICY_NONE, true};
}

static given_limit from_field(optional_int field, bool zero_is_unset)
{
    return (given_limit){field.value < 0 ? POLICY_NONE : (uint64_t)field.value,
                         field.set && (field.value || !zero_is_unset)};
}

static given_limit given_memory(const struct oci_resources *resources)
{
    const char *file = string_map_get(resources->unified, "memory.max");

    return file ? from_file(file) : from_field(resources->memory.limit, true);
}

static given_limit given_pids(const struct oci_resources *resources)
{
    const char *file = string_map_get(resources->unified, "pids.max");

    return file ? from_file(file) : from_field(resources->pids.limit, false);
}

static given_limit given_cpus(const struct oci_resources *resources)
{
    string_list file = text_split(string_map_get(resources->unified, "cpu.max") ?: "", " \t\n");
    given_limit quota =
        file.count ? from_file(file.items[0]) : from_field(resources->cpu.quota, true);
    uint64_t period = file.count > 1 ? from_file(file.items[1]).value : resources->cpu.period.value;

    if (quota.value >= POLICY_NONE / 1000)
        return (given_limit){POLICY_NONE, quota.set};
    period = period ?: CPU_PERIOD;
    return (given_limit){quota.value * 1000 / period + (quota.value * 1000 % period != 0),
                         quota.set};
}

uint64_t limits_standing(const struct oci_resources *resources, const struct key *key)
{
    given_limit given = {0};

    if (key_index(key) == KEY_MEMORY)
        given = given_memory(resources);
    else if (key_index(key) == KEY_CPUS)
        given = given_cpus(resources);
    return given.set ? given.value : POLICY_NONE;
}

static void drop_file(struct oci_resources *resources, const char *name)
{
    string_map kept = {0};

    FOR_EACH(file, resources->unified)
        if (!text_equal(file->key, name))
            LIST_APPEND(kept, *file);
    resources->unified = kept;
}

static optional_int field_of(uint64_t limit)
{
    return (optional_int){(int64_t)MIN(limit, (uint64_t)INT64_MAX), true};
}

static void write_memory(const struct policy *policy, struct oci_resources *resources)
{
    if (policy->terms[KEY_MEMORY].granted == POLICY_NONE || policy->memory == POLICY_NONE)
        return;
    /* The spec's `swap` is memory and swap together. */
    resources->memory.limit = resources->memory.swap = field_of(policy->memory);
    drop_file(resources, "memory.max");
    drop_file(resources, "memory.swap.max");
}

static void write_cpus(const struct policy *policy, struct oci_resources *resources)
{
    given_limit given = given_cpus(resources);

    if (policy->cpus == POLICY_NONE || (given.set && given.value == policy->cpus))
        return;
    uint64_t quota = MAX(policy->cpus * (CPU_PERIOD / 1000), LEAST_CPU_QUOTA);
    resources->cpu.quota = field_of(quota);
    resources->cpu.quota_is_default = !given.set && policy->terms[KEY_CPUS].origin == ORIGIN_LEVEL;
    resources->cpu.period = (optional_uint){CPU_PERIOD, true};
    /* The kernel refuses a burst above the quota. */
    resources->cpu.burst.value = MIN(resources->cpu.burst.value, quota);
    drop_file(resources, "cpu.max");
}

static void write_pids(const struct policy *policy, struct oci_resources *resources)
{
    if (policy->pids == POLICY_NONE)
        return;
    resources->pids.limit = field_of(policy->pids + 1); /* one is the keeper's */
    drop_file(resources, "pids.max");
}

static const struct cgroup_key {
    enum key_id id;
    const char *controller, *field;
    given_limit (*given)(const struct oci_resources *resources);
    void (*write)(const struct policy *policy, struct oci_resources *resources);
} cgroup_keys[] = {
    {KEY_MEMORY, "memory", "memory.limit", given_memory, write_memory},
    {KEY_CPUS, "cpu", "cpu.quota", given_cpus, write_cpus},
    {KEY_PIDS, "pids", "pids.limit", given_pids, write_pids},
};

static void take_from_config(struct policy *policy, enum key_id id, uint64_t limit)
{
    if (limit != key_get(policy, &policy_keys[id]).number)
        policy->terms[id].source = "config";
    key_set(policy, &policy_keys[id], (struct setting){.number = limit});
}

static int check_written_ceiling(const struct policy *policy, const struct cgroup_key *limit,
                                 uint64_t given)
{
    const struct key *key = &policy_keys[limit->id];
    const struct policy_terms *terms = &policy->terms[limit->id];
    struct setting value = {.number = given};

    if (limit->id == KEY_PIDS || !terms->ceiling_written || key_within(key, value, terms->ceiling))
        return 0;
    return error_new("linux.resources.%s: %s=%s is beyond the ceiling of %s: give the engine a "
                     "lower limit, or the operator can permit it with %s",
                     limit->field, key->name, key_format(key, value),
                     key_format(key, terms->ceiling), permitting_line(policy, key, value));
}

/* The config's `memory` and `cpus` stand, unless a request is lower. For `pids` the lower wins. */
static int weigh_at_create(struct policy *policy, const struct cgroup_key *limit, given_limit given)
{
    const struct policy_terms *terms = &policy->terms[limit->id];
    bool lower_wins = limit->id == KEY_PIDS || terms->origin == ORIGIN_REQUEST || policy->pause;

    if (!given.set || given.value == POLICY_NONE)
        return 0;
    if (check_written_ceiling(policy, limit, given.value) < 0)
        return -1;
    take_from_config(policy, limit->id,
                     lower_wins ? MIN(given.value, terms->granted) : given.value);
    return 0;
}

static bool has_controller(const struct host_facts *facts, enum key_id id)
{
    if (id == KEY_MEMORY)
        return facts->memory_controller;
    return id == KEY_CPUS ? facts->cpu_controller : facts->pids_controller;
}

static int go_without(struct policy *policy, const struct host_facts *facts,
                      const struct cgroup_key *limit, struct plan *plan)
{
    const struct key *key = &policy_keys[limit->id];
    struct policy_terms *terms = &policy->terms[limit->id];
    bool undelegated = facts->rootless && !facts->memory_controller && !facts->cpu_controller &&
                       !facts->pids_controller;

    if (terms->granted == POLICY_NONE)
        return 0;
    if (!undelegated || terms->origin != ORIGIN_LEVEL ||
        (policy->level != LEVEL_STANDARD && !(policy->pause && policy->level > LEVEL_STANDARD)))
        return error_new("%s=%s (%s) cannot be enforced without the %s cgroup controller: %s, or "
                         "the operator can lift it with --set %s=none",
                         key->name, policy_value(policy, key->name), terms->source,
                         limit->controller,
                         facts->rootless ? "delegate it to this user (cgroup v2, with "
                                           "\"Delegate=cpu memory pids\" for user@.service)"
                                         : "enable it on this host",
                         key->name);
    LIST_APPEND(plan->unenforced, key->name);
    key_set(policy, key, (struct setting){.number = POLICY_NONE});
    terms->granted = POLICY_NONE;
    terms->source = "unenforced: no cgroup is delegated";
    return 0;
}

int limits_apply_cgroup(struct policy *policy, const struct host_facts *facts,
                        struct oci_resources *resources, struct plan *plan)
{
    FOR_EACH_IN_ARRAY(limit, cgroup_keys) {
        if (!has_controller(facts, limit->id)) {
            if (go_without(policy, facts, limit, plan) < 0)
                return -1;
            continue;
        }
        if (weigh_at_create(policy, limit, limit->given(resources)) < 0)
            return -1;
        limit->write(policy, resources);
    }
    return 0;
}

/* An update is the engine's act, so its `memory` and `cpus` stand even above a request. One that
 * lifts a limit leaves it unset, and the policy fills it in again. */
static int weigh_at_update(struct policy *policy, const struct cgroup_key *limit, uint64_t given)
{
    uint64_t granted = policy->terms[limit->id].granted;
    bool lower_wins = limit->id == KEY_PIDS || given == POLICY_NONE || policy->pause;

    if (check_written_ceiling(policy, limit, given) < 0)
        return -1;
    take_from_config(policy, limit->id, lower_wins ? MIN(given, granted) : given);
    return 0;
}

/* A period alone would change the share of a processor that the old quota stands for, and swap
 * alone would turn swap on. Both get the limit in force written beside them. */
static bool is_touched(const struct oci_resources *resources, enum key_id id)
{
    if (id == KEY_CPUS)
        return resources->cpu.period.value;
    return id == KEY_MEMORY &&
           (resources->memory.swap.value || string_map_get(resources->unified, "memory.swap.max"));
}

int policy_apply_update(struct policy *policy, struct oci_resources *resources)
{
    struct policy updated = *policy;

    if (policy->level == LEVEL_OFF)
        return 0;
    FOR_EACH_IN_ARRAY(limit, cgroup_keys) {
        given_limit given = limit->given(resources);
        bool limited = policy->terms[limit->id].granted != POLICY_NONE;

        if (given.set && weigh_at_update(&updated, limit, given.value) < 0)
            return policy_result(-1);
        if (given.set || (limited && is_touched(resources, limit->id)))
            limit->write(&updated, resources);
    }
    *policy = updated;
    return 0;
}

uint64_t limits_lower(struct oci_process *process, uint32_t type, uint64_t limit)
{
    struct oci_rlimit lowered = {type, limit, limit};
    typeof(process->rlimits) others = {0};

    FOR_EACH(rlimit, process->rlimits) {
        if (rlimit->type == type)
            lowered = (struct oci_rlimit){type, MIN(rlimit->soft, limit), MIN(rlimit->hard, limit)};
        else
            LIST_APPEND(others, *rlimit);
    }
    LIST_APPEND(others, lowered);
    process->rlimits = others;
    return lowered.hard;
}

/* These pools size themselves by the host's processors, and would use up `pids` or be throttled. */
static void size_thread_pools(const struct policy *policy, struct oci_process *process)
{
    static const char *const variables[] = {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS",
                                            "GOMAXPROCS"};
    const char *threads = count_format(policy->cpus / 1000 + (policy->cpus % 1000 != 0));

    FOR_EACH_IN_ARRAY(name, variables)
        if (!env_get(process->env, *name))
            process->env = env_with(process->env, *name, threads);
}

void limits_apply_process(struct policy *policy, const struct host_facts *facts,
                          struct oci_process *process)
{
    if (policy->open_files != POLICY_NONE) {
        if (policy->open_files > facts->open_files_limit) {
            policy->open_files = facts->open_files_limit;
            policy->terms[KEY_OPEN_FILES].source = "the runtime's own hard limit";
        }
        take_from_config(policy, KEY_OPEN_FILES,
                         limits_lower(process, RLIMIT_NOFILE, policy->open_files));
    }
    if (policy->file_size != POLICY_NONE)
        take_from_config(policy, KEY_FILE_SIZE,
                         limits_lower(process, RLIMIT_FSIZE, policy->file_size));
    if (policy->cpus != POLICY_NONE)
        size_thread_pools(policy, process);
}

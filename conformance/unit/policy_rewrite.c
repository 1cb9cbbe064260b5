/* What a policy writes into a config. */
#include <sys/resource.h>

#include "conformance/unit/policy_test.h"

#define RESOURCES(json) .config = "{'linux': {'resources': " json "}}"
#define PROCESS(json) .config = "{'process': " json "}"
#define PAUSE "io.kubernetes.cri.container-type=sandbox"

static const char ceilings[] =
    "{'profiles': {'standard': {'ceiling': {'memory': '4g', 'cpus': 4}}}}";

static void assert_limits(const struct oci_resources *resources, uint64_t memory, int64_t quota,
                          int64_t pids)
{
    assert_int_equal(resources->memory.limit.value, memory);
    assert_int_equal(resources->memory.swap.value, memory);
    assert_int_equal(resources->cpu.quota.value, quota);
    assert_int_equal(resources->pids.limit.value, pids);
}

#define LIMITS_OF(...) &APPLIED(__VA_ARGS__)->config.linux.resources

static void assert_rlimit(const struct oci_process *process, uint32_t type, uint64_t soft,
                          uint64_t hard)
{
    size_t found = 0;

    FOR_EACH(rlimit, process->rlimits) {
        if (rlimit->type == type) {
            assert_int_equal(rlimit->soft, soft);
            assert_int_equal(rlimit->hard, hard);
            found++;
        }
    }
    assert_int_equal(found, 1);
}

TEST(level_off_changes_nothing)
{
    struct sandbox *sandbox = RESOLVED(.profile = "off", .env = "AGENTSBX_PIDS=1");
    const char *before = json_format(schema_encode(&oci_config_schema, &sandbox->config), false);

    assert_ok(apply(sandbox));
    assert_encodes(&oci_config_schema, &sandbox->config, before);
    assert_false(sandbox->plan.supervised || sandbox->plan.isolated || sandbox->plan.filter);
}

TEST(limits_fill_in_what_is_unset)
{
    assert_limits(LIMITS_OF(0), 2 * GIB, 200000, 1025);
    assert_limits(LIMITS_OF(.set = "cpus=0.25"), 2 * GIB, 25000, 1025);
    assert_limits(LIMITS_OF(RESOURCES("{'memory': {'limit': 0, 'swap': -1}, 'cpu': {'quota': -1},"
                                      " 'pids': {'limit': -1}}")),
                  2 * GIB, 200000, 1025);
    assert_encodes(&oci_resources_schema, LIMITS_OF(.profile = "light"), "{}");
}

#define LARGE \
    RESOURCES("{'memory': {'limit': 8589934592, 'swap': 17179869184}, 'pids': {'limit': 2048}," \
              " 'cpu': {'quota': 400000, 'period': 50000}}")

TEST(the_engines_memory_and_cpus_stand_but_the_lower_pids_wins)
{
    struct sandbox *sandbox = APPLIED(LARGE);

    assert_limits(&sandbox->config.linux.resources, 8 * GIB, 400000, 1025);
    assert_policy(&sandbox->policy, "memory=8GiB cpus=8 pids=1024");
    assert_limits(LIMITS_OF(RESOURCES("{'pids': {'limit': 10}}")), 2 * GIB, 200000, 11);
    assert_limits(LIMITS_OF(LARGE, .env = "AGENTSBX_MEMORY=4g AGENTSBX_CPUS=3"), 4 * GIB, 300000,
                  1025);
    assert_refused(RESOLVE(LARGE, .env = "AGENTSBX_MEMORY=9g"), "ceiling of 8GiB");
    assert_refused(APPLY(LARGE, .file = ceilings), "linux.resources.memory.limit",
                   "ceiling of 4GiB", "\"ceiling\": {\"memory\": \"8GiB\"}");
}

TEST(unified_files_cannot_undo_a_limit)
{
    const struct oci_resources *resources =
        LIMITS_OF(RESOURCES("{'unified': {'memory.max': 'max', 'memory.swap.max': 'max',"
                            " 'cpu.max': 'max 100000', 'pids.max': '9999', 'memory.low': '5'}}"));

    assert_limits(resources, 2 * GIB, 200000, 1025);
    assert_encodes(&schema_string_map, &resources->unified, "{'memory.low': '5'}");
    assert_refused(APPLY(RESOURCES("{'unified': {'cpu.max': '500000 100000'}}"), .file = ceilings),
                   "cpus=5");
}

static int update(struct sandbox *sandbox, const char *json)
{
    struct oci_resources *resources = &sandbox->config.linux.resources;

    *resources = (struct oci_resources){0};
    assert_ok(schema_decode(&oci_resources_schema, parsed(json), resources));
    return policy_apply_update(&sandbox->policy, resources);
}

TEST(an_update_is_refused_only_above_a_written_ceiling)
{
    struct sandbox *open = APPLIED(RESOURCES("{'pids': {'limit': 10}}"));
    struct sandbox *capped = APPLIED(.file = ceilings);
    const struct oci_resources *resources = &open->config.linux.resources;

    assert_ok(
        update(open, "{'memory': {'limit': 8589934592, 'swap': -1}, 'pids': {'limit': 2048}}"));
    assert_limits(resources, 8 * GIB, 0, 1025);
    assert_policy(&open->policy, "memory=8GiB cpus=2 pids=1024");
    assert_ok(update(open, "{'memory': {'swap': -1}, 'cpu': {'period': 1000}}"));
    assert_limits(resources, 8 * GIB, 200000, 0);
    assert_int_equal(resources->cpu.period.value, 100000);
    assert_ok(update(open, "{'memory': {'limit': 0}, 'cpu': {'quota': 0, 'shares': 5}}"));
    assert_limits(resources, 0, 0, 0);
    assert_ok(update(capped, "{'memory': {'limit': 4294967296}}"));
    assert_refused(update(capped, "{'memory': {'limit': -1}}"), "memory=none", "ceiling of 4GiB");
    assert_refused(update(capped, "{'memory': {'limit': 99999999}, 'cpu': {'quota': 400001}}"),
                   "cpus=4.001");
    assert_policy(&capped->policy, "memory=4GiB");
}

static struct sandbox *without_controllers(struct sandbox *sandbox, bool rootless)
{
    sandbox->facts = (struct host_facts){.rootless = rootless, .open_files_limit = 4096};
    return sandbox;
}

TEST(only_a_rootless_host_may_go_without_standards_built_in_limits)
{
    struct sandbox *sandbox = without_controllers(RESOLVED(0), true);

    assert_ok(apply(sandbox));
    assert_string_equal(text_join(sandbox->plan.unenforced, " "), "memory cpus pids");
    assert_encodes(&oci_resources_schema, &sandbox->config.linux.resources, "{}");
    assert_ok(apply(without_controllers(RESOLVED(.profile = "light"), false)));
    assert_refused(apply(without_controllers(RESOLVED(0), false)), "memory=2GiB", "controller");
    assert_refused(apply(without_controllers(RESOLVED(.profile = "strict"), true)), "Delegate=");
    assert_refused(apply(without_controllers(RESOLVED(.set = "pids=1024"), true)), "pids=1024");
    assert_refused(apply(without_controllers(RESOLVED(.env = "AGENTSBX_CPUS=1"), true)),
                   "AGENTSBX_CPUS");
    sandbox = without_controllers(RESOLVED(0), true);
    sandbox->facts.memory_controller = sandbox->facts.pids_controller = true;
    assert_refused(apply(sandbox), "cpus=2", "--set cpus=none");
}

TEST(the_lower_rlimit_wins)
{
    struct sandbox *sandbox = RESOLVED(0);
    const struct oci_process *process =
        APPLIED(.profile = "strict",
                PROCESS("{'rlimits': [{'type': 'RLIMIT_NOFILE', 'soft': 100, 'hard': 9999}]}"))
            ->config.process;

    assert_rlimit(process, RLIMIT_NOFILE, 100, 1024);
    assert_rlimit(process, RLIMIT_FSIZE, 50 * MIB, 50 * MIB);
    sandbox->facts.open_files_limit = 4096;
    assert_ok(apply(sandbox));
    assert_rlimit(sandbox->config.process, RLIMIT_NOFILE, 4096, 4096);
    assert_int_equal(sandbox->config.process->rlimits.count, 1);
}

TEST(requests_leave_the_environment_and_thread_counts_enter_it)
{
    struct sandbox *sandbox = APPLIED(.env = "AGENTSBX_CPUS=1.5 GOMAXPROCS=7");

    assert_string_equal(text_join(sandbox->config.process->env, " "),
                        "PATH=/bin GOMAXPROCS=7 OMP_NUM_THREADS=2 OPENBLAS_NUM_THREADS=2");
    assert_int_equal(APPLIED(.profile = "light")->config.process->env.count, 1);
}

static volume_list volumes_of(const struct sandbox *sandbox)
{
    return volumes_plan(&sandbox->policy, &sandbox->config, &(struct volume_request){0});
}

TEST(an_ephemeral_root_is_writable)
{
    struct sandbox *sandbox =
        APPLIED(.set = "root=ephemeral", .config = "{'root': {'readonly': true}}");

    assert_non_null(volume_find(volumes_of(sandbox), VOLUME_ROOT));
    assert_false(sandbox->config.root.readonly || volume_find(volumes_of(sandbox), VOLUME_SCRATCH));
    assert_refused(APPLY(.profile = "minimal", .set = "root=ephemeral",
                         .config = "{'linux': {'namespaces': []}}"),
                   "root=ephemeral", "mount namespace");
}

TEST(a_readonly_root_gets_scratch_space)
{
    struct sandbox *sandbox = APPLIED(.profile = "strict");

    assert_true(sandbox->config.root.readonly && volume_find(volumes_of(sandbox), VOLUME_SCRATCH));
    assert_int_equal(volume_find(volumes_of(sandbox), VOLUME_SCRATCH)->size, 256 * MIB);
    assert_false(volumes_of(APPLIED(.config = "{'root': {'readonly': true}}")).count);
    assert_refused(APPLY(.profile = "minimal", .set = "root=readonly",
                         .config = "{'linux': {'namespaces': []}}"),
                   "mount namespace");
}

TEST(a_pause_container_has_no_deadline_and_next_to_nothing_else)
{
    static const struct inputs pauses[] = {
        {.annotations = PAUSE, LARGE},
        {.annotations = "io.kubernetes.cri-o.ContainerType=sandbox", .profile = "light"},
        {.annotations = "io.container.manager=libpod", PROCESS("{'args': ['/catatonit', '-P']}")},
    };

    FOR_EACH_IN_ARRAY(inputs, pauses) {
        struct sandbox *sandbox = applied(*inputs);

        assert_policy(&sandbox->policy, "timeout=none output=0 output-tail=0 file-size=0");
        assert_limits(&sandbox->config.linux.resources, 32 * MIB, 10000, 3);
    }
    assert_policy(&APPLIED(.annotations = PAUSE " io.kubernetes.cri.sandbox-cpu-quota=5000 "
                                                "io.kubernetes.cri.sandbox-cpu-period=100000")
                       ->policy,
                  "cpus=0.05");
    assert_false(APPLIED(PROCESS("{'args': ['/catatonit', '-P']}"))->policy.pause);
    assert_true(APPLIED(.annotations = "io.kubernetes.cri.container-type=container")->plan.in_pod);
    assert_false(APPLIED(.annotations = "io.container.manager=libpod "
                                        "io.kubernetes.cri-o.ContainerType=container")
                     ->plan.in_pod);
}

TEST(an_exec_is_rewritten_like_its_container)
{
    struct sandbox *sandbox = APPLIED(.profile = "strict");
    struct oci_config original = config_for((struct inputs){.env = "A_TOKEN=container"});
    struct oci_process process = {.env = text_split("AGENTSBX_OUTPUT=1 B_TOKEN=the-exec's", " ")};
    struct plan plan = {.supervised = true, .isolated = true};

    assert_ok(policy_apply_exec(&sandbox->policy, &sandbox->facts, &original, &process, &plan));
    assert_true(process.no_new_privileges && plan.filter && plan.isolated);
    assert_int_equal(process.user.uid, 65534);
    assert_int_equal(process.capabilities->bounding.count, 0);
    assert_null(env_get(process.env, "AGENTSBX_OUTPUT"));
    assert_string_equal(env_get(process.env, "GOMAXPROCS"), "1");
    assert_rlimit(&process, RLIMIT_NOFILE, 1024, 1024);
    assert_string_equal(text_join(plan.secrets, " "), "A_TOKEN=container B_TOKEN=the-exec's");
    LIST_APPEND(process.capabilities->ambient, "CAP_SYS_ADMIN");
    assert_refused(policy_apply_exec(&sandbox->policy, &sandbox->facts, &original, &process, &plan),
                   "CAP_SYS_ADMIN");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(level_off_changes_nothing),
        cmocka_unit_test(limits_fill_in_what_is_unset),
        cmocka_unit_test(the_engines_memory_and_cpus_stand_but_the_lower_pids_wins),
        cmocka_unit_test(unified_files_cannot_undo_a_limit),
        cmocka_unit_test(an_update_is_refused_only_above_a_written_ceiling),
        cmocka_unit_test(only_a_rootless_host_may_go_without_standards_built_in_limits),
        cmocka_unit_test(the_lower_rlimit_wins),
        cmocka_unit_test(requests_leave_the_environment_and_thread_counts_enter_it),
        cmocka_unit_test(an_ephemeral_root_is_writable),
        cmocka_unit_test(a_readonly_root_gets_scratch_space),
        cmocka_unit_test(a_pause_container_has_no_deadline_and_next_to_nothing_else),
        cmocka_unit_test(an_exec_is_rewritten_like_its_container),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

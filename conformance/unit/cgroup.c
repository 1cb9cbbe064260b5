/* The pure parts of the cgroup code: limits, device rules and what systemd is told. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/text.h"
#include "cgroup/property.h"
#include "cgroup/systemd.h"

/* JSON with ' for ". */
static struct oci_resources decode(const char *text)
{
    struct oci_resources resources = {0};
    char *json = arena_strdup(text);

    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    assert_int_equal(
        schema_decode(&oci_resources_schema, json_parse(json, strlen(json), false), &resources), 0);
    return resources;
}

/* Each write as FILE=VALUE, with "|OTHER=VALUE" or "?" for an optional one; or the error. */
static const char *writes(typeof(settings_v1) convert, const char *text)
{
    struct oci_resources resources = decode(text);
    struct settings settings = {0};
    string_list lines = {0};

    if (convert(&resources, &settings) < 0)
        return error_message();
    FOR_EACH(write, settings.writes)
        LIST_APPEND(lines,
                    arena_printf("%s=%s%s", write->file, write->value,
                                 write->other_file
                                     ? arena_printf("|%s=%s", write->other_file, write->other_value)
                                 : write->optional ? "?"
                                                   : ""));
    FOR_EACH(field, settings.ignored)
        LIST_APPEND(lines, arena_printf("ignored %s", *field));
    return text_join(lines, "; ");
}

#define V1(text, expected) assert_string_equal(writes(settings_v1, text), expected)
#define V2(text, expected) assert_string_equal(writes(settings_v2, text), expected)

static void dockers_zeros_mean_unset(void **state)
{
    const char *zeros = "{'memory': {'limit': 0, 'reservation': 0, 'swap': 0, 'kernel': 0,"
                        "'kernelTCP': 0, 'disableOOMKiller': false}, 'blockIO': {'weight': 0},"
                        "'cpu': {'shares': 0, 'quota': 0, 'period': 0, 'cpus': ''}}";

    (void)state;
    V1(zeros, "");
    V2(zeros, "");
    V1("{'pids': {'limit': 0}}", "pids.max=0");
    V2("{'pids': {'limit': -1}}", "pids.max=max?");
}

static void shares_become_the_weights_of_runc(void **state)
{
    static const int cases[][2] = {{1, 1},      {2, 1},         {3, 2},          {100, 17},
                                   {512, 59},   {1023, 100},    {1024, 100},     {1025, 101},
                                   {2048, 174}, {100000, 4340}, {262144, 10000}, {999999, 10000}};

    (void)state;
    FOR_EACH_IN_ARRAY(pair, cases)
        V2(arena_printf("{'cpu': {'shares': %d}}", (*pair)[0]),
           arena_printf("cpu.weight=%d", (*pair)[1]));
    V1("{'cpu': {'shares': 1}}", "cpu.shares must be from 2 to 262144");
}

static void swap_on_v2_leaves_out_memory(void **state)
{
    (void)state;
    V2("{'memory': {'limit': 100, 'swap': 250}}", "memory.swap.max=150; memory.max=100");
    V2("{'memory': {'limit': 100, 'swap': 100}}", "memory.swap.max=0?; memory.max=100");
    V2("{'memory': {'limit': 100, 'swap': -1}}", "memory.swap.max=max?; memory.max=100");
    V2("{'memory': {'limit': -1}}", "memory.swap.max=max?; memory.max=max");
    V2("{'memory': {'limit': -1, 'swap': 7}}", "memory.swap.max=7; memory.max=max");
    V2("{'memory': {'swap': 7}}", "memory.swap needs memory.limit");
    V2("{'memory': {'limit': 8, 'swap': 7}}",
       "memory.swap counts memory too, so it cannot be below memory.limit");
    V1("{'memory': {'limit': 9, 'swap': 9}}",
       "memory.limit_in_bytes=9; memory.memsw.limit_in_bytes=9|memory.swappiness=0");
}

static void what_no_test_bed_can_enforce(void **state)
{
    const char *text = "{'blockIO': {'weight': 500,"
                       "'weightDevice': [{'major': 8, 'minor': 0, 'weight': 10}],"
                       "'throttleWriteIOPSDevice': [{'major': 8, 'minor': 16, 'rate': 0}]},"
                       "'rdma': {'mlx5_1': {'hcaHandles': 3, 'hcaObjects': 9}}}";

    (void)state;
    V1(text, "blkio.weight=500|blkio.bfq.weight=500; "
             "blkio.weight_device=8:0 10|blkio.bfq.weight_device=8:0 10; "
             "blkio.throttle.write_iops_device=8:16 0; rdma.max=mlx5_1 hca_handle=3 hca_object=9");
    V2(text, "io.bfq.weight=500|io.weight=4950; io.bfq.weight=8:0 10|io.weight=8:0 1; "
             "io.max=8:16 wiops=max; rdma.max=mlx5_1 hca_handle=3 hca_object=9");
    V1("{'memory': {'reservation': 5, 'kernelTCP': 9}}",
       "memory.soft_limit_in_bytes=5; memory.kmem.tcp.limit_in_bytes=9");
    V2("{'blockIO': {'weight': 9}}", "blockIO: a weight must be from 10 to 1000");
    V1("{'cpu': {'realtimeRuntime': 5, 'realtimePeriod': 9}}",
       "cpu.rt_period_us=9; cpu.rt_runtime_us=5");
}

static void what_one_version_lacks_is_named(void **state)
{
    (void)state;
    V2("{'memory': {'swappiness': 0}, 'network': {'classID': 1}}",
       "ignored memory.swappiness; ignored network");
    V1("{'unified': {'pids.max': '1'}}", "unified needs cgroup v2, and this host has v1");
    V2("{'pids': {'limit': 1}, 'unified': {'io.max': 'a\\nb\\n', 'pids.max': '2'}}",
       "pids.max=1; io.max=a; io.max=b; pids.max=2");
}

static const char *describe(property_list properties)
{
    string_list lines = {0};

    FOR_EACH(property, properties) {
        const char *value = arena_printf("%lld", (long long)property->number);

        if (*property->type == 's' || *property->type == 'a')
            value = text_join(property->strings, ",");
        FOR_EACH(byte, property->bytes)
            value = arena_printf("%s%02x", value, *byte);
        LIST_APPEND(lines, arena_printf("%s %s %s", property->name, property->type, value));
    }
    return text_join(lines, "; ");
}

/* The default, then the exceptions but for those that every container gets; or the error. */
static const char *reduce(const char *rules)
{
    struct oci_resources resources = decode(arena_printf("{'devices': [%s]}", rules));
    struct device_policy policy;

    if (device_policy_build(&resources, &policy) < 0)
        return error_message();

    const char *text = policy.allow ? "allow" : "deny";
    FOR_EACH(range, policy.exceptions)
        if (range->major == 7)
            text = arena_printf("%s, %c %d %s", text, range->type, (int)range->minor,
                                device_access_text(range->access));
    return text;
}

#define ALLOW(rest) "{'allow': true, 'major': 7, " rest "}"
#define DENY(rest) "{'allow': false, 'major': 7, " rest "}"

static void device_rules_play_in_order(void **state)
{
    (void)state;
    assert_string_equal(reduce(""), "deny");
    assert_string_equal(reduce(ALLOW("'type': 'b'") ", {'allow': false}"), "deny");
    assert_string_equal(reduce(ALLOW("'minor': 1, 'access': 'r'")), "deny, b 1 r, c 1 r");
    assert_string_equal(
        reduce(ALLOW("'type': 'b', 'access': 'r'") "," ALLOW("'type': 'b', 'access': 'w'")),
        "deny, b -1 rw");
    assert_string_equal(
        reduce(ALLOW("'type': 'b', 'minor': 1") "," DENY("'type': 'b', 'access': 'w'")),
        "deny, b 1 rm");
    assert_string_equal(reduce("{'allow': true}, " DENY("'type': 'c', 'minor': 2")),
                        "allow, c 2 rw");
    assert_string_equal(reduce(ALLOW("'type': 'b'") "," DENY("'type': 'b', 'minor': 1")),
                        "linux.resources.devices[1]: \"b 7:1 rwm\" cannot be cut out of the wider "
                        "rule \"b 7:* rwm\": narrow that one");
}

static void systemd_is_told_no_more_than_v1_can_take_back(void **state)
{
    struct device_policy policy = {0};

    (void)state;
    LIST_APPEND(policy.exceptions, (struct device_range){'c', BPF_DEVCG_ACC_READ, 1, 3});
    LIST_APPEND(policy.exceptions, (struct device_range){'c', BPF_DEVCG_ACC_WRITE, 136, -1});
    LIST_APPEND(policy.exceptions, (struct device_range){'b', BPF_DEVCG_ACC_READ, -1, 4});
    assert_string_equal(describe(properties_from_devices(&policy, CGROUP_V2)),
                        "DevicePolicy s strict; DeviceAllow a(ss) ; "
                        "DeviceAllow a(ss) /dev/char/1:3,r,char-136,w,block-*,r");
    assert_string_equal(describe(properties_from_devices(&policy, CGROUP_V1)),
                        "DevicePolicy s strict; DeviceAllow a(ss) ; "
                        "DeviceAllow a(ss) /dev/char/1:3,r,char-136,w");
    policy.allow = true;
    assert_non_null(strstr(describe(properties_from_devices(&policy, CGROUP_V2)), "auto"));
    assert_non_null(strstr(describe(properties_from_devices(&policy, CGROUP_V1)), "closed"));
}

static void limits_become_properties(void **state)
{
    static struct pair files[] = {{"memory.max", "max"},    {"memory.high", "4096"},
                                  {"pids.max", "0"},        {"cpu.max", "1001 100000"},
                                  {"cpuset.cpus", "0-2,9"}, {"io.weight", "default 50\n8:0 1"}};

    (void)state;
    assert_string_equal(
        describe(properties_from_limits((string_map){.items = files, .count = ARRAY_SIZE(files)})),
        "MemoryMax t -1; MemoryHigh t 4096; TasksMax t 1; CPUQuotaPerSecUSec t 20000; "
        "CPUQuotaPeriodUSec t 100000; AllowedCPUs ay 0702; IOWeight t 50");
}

static const char *annotated(const char *name, const char *value)
{
    string_map annotations = {0};
    property_list properties = {0};

    LIST_APPEND(annotations, (struct pair){arena_printf("org.systemd.property.%s", name), value});
    return properties_from_annotations(annotations, &properties) < 0 ? "refused"
                                                                     : describe(properties);
}

static void annotations_are_gvariant_text(void **state)
{
    static const char *const bad[] = {"",  "'",   "'a\\", "'a' b",     "['a'",     "['a' 'b']",
                                      "[", "[,]", "word", "uint64 -1", "byte 256", "4294967296"};

    (void)state;
    assert_string_equal(annotated("TimeoutStopUSec", "uint64 5"), "TimeoutStopUSec t 5");
    assert_string_equal(annotated("TimeoutStopSec", "1.5"), "TimeoutStopUSec t 1500000");
    assert_string_equal(annotated("TimeoutStopSec", "uint32 2"), "TimeoutStopUSec t 2000000");
    assert_string_equal(annotated("SendSIGHUP", " true "), "SendSIGHUP b 1");
    assert_string_equal(annotated("KillSignal", "-9"), "KillSignal i -9");
    assert_string_equal(annotated("Description", "'it\\'s'"), "Description s it's");
    assert_string_equal(annotated("After", "['a', \"b\" ]"), "After as a,b");
    assert_string_equal(annotated("After", "@as []"), "After as ");
    assert_string_equal(annotated("A-b", "true"), "refused");
    assert_string_equal(annotated("TimeoutStopSec", "nan"), "refused");
    FOR_EACH_IN_ARRAY(value, bad)
        assert_string_equal(annotated("Name", *value), "refused");
}

static void a_slice_lies_in_those_of_its_prefixes(void **state)
{
    static const char *const bad[] = {"a",        ".slice",     "-a.slice",
                                      "a-.slice", "a--b.slice", "a/b.slice"};

    (void)state;
    assert_string_equal(systemd_slice_path("-.slice"), "");
    assert_string_equal(systemd_slice_path("a-b-c.slice"), "/a.slice/a-b.slice/a-b-c.slice");
    FOR_EACH_IN_ARRAY(name, bad)
        assert_null(systemd_slice_path(*name));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dockers_zeros_mean_unset),
        cmocka_unit_test(shares_become_the_weights_of_runc),
        cmocka_unit_test(swap_on_v2_leaves_out_memory),
        cmocka_unit_test(what_no_test_bed_can_enforce),
        cmocka_unit_test(what_one_version_lacks_is_named),
        cmocka_unit_test(device_rules_play_in_order),
        cmocka_unit_test(systemd_is_told_no_more_than_v1_can_take_back),
        cmocka_unit_test(limits_become_properties),
        cmocka_unit_test(annotations_are_gvariant_text),
        cmocka_unit_test(a_slice_lies_in_those_of_its_prefixes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

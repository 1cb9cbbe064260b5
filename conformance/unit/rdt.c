/* Intel RDT, against a plain folder in the place of resctrl. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "linux/rdt.h"

static char *mount;

static int make_mount(void **state)
{
    (void)state;
    mount = mkdtemp(arena_strdup("/tmp/agentsbx-rdt.XXXXXX"));
    return mount ? chdir(mount) : -1;
}

static int remove_mount(void **state)
{
    (void)state;
    return dir_remove(AT_FDCWD, mount);
}

static void put(const char *folder, const char *file, const char *text)
{
    OWNED_FD int dir = dir_make(AT_FDCWD, folder, 0700);

    assert_int_equal(file_replace(dir, file, text, strlen(text), 0600), 0);
}

static const char *refusal(struct oci_intel_rdt config)
{
    struct rdt rdt;

    return rdt_plan_under(mount, &config, "box", &rdt) < 0 ? error_message() : "";
}

static void a_group_without_a_name_comes_and_goes_with_the_container(void **state)
{
    const struct oci_intel_rdt config = {0};
    struct rdt rdt;

    (void)state;
    assert_int_equal(rdt_plan_under(mount, &config, "box", &rdt), 0);
    assert_int_equal(access("box", F_OK), -1);
    assert_int_equal(rdt_create(&rdt, &config), 0);
    assert_non_null(strstr(refusal(config), "/box is taken"));
    assert_int_equal(rdt_destroy(&rdt), 0);
    assert_int_equal(access("box", F_OK), -1);
    assert_int_equal(rdt_destroy(&rdt), 0);
}

static void a_named_group_is_joined_and_outlives_the_container(void **state)
{
    const struct oci_intel_rdt config = {.clos_id = "gold", .enable_monitoring = true};
    struct rdt rdt;

    (void)state;
    assert_non_null(strstr(refusal(config), "there is no group"));
    put("gold", "tasks", "");
    assert_int_equal(mkdir("gold/mon_groups", 0700), 0);
    assert_int_equal(rdt_plan_under(mount, &config, "box", &rdt), 0);
    assert_int_equal(rdt_create(&rdt, &config), 0);
    assert_int_equal(access("gold/mon_groups/box", F_OK), 0);
    put("gold/mon_groups/box", "tasks", "");
    assert_int_equal(rdt_join(&rdt), 0);
    assert_string_equal(file_read(AT_FDCWD, "gold/tasks", 99, NULL), "0\n");
    assert_string_equal(file_read(AT_FDCWD, "gold/mon_groups/box/tasks", 99, NULL), "0\n");
    assert_int_equal(unlink("gold/mon_groups/box/tasks"), 0);
    assert_int_equal(rdt_destroy(&rdt), 0);
    assert_int_equal(access("gold/mon_groups/box", F_OK), -1);
    assert_int_equal(access("gold", F_OK), 0);
}

static void a_named_group_must_match_and_stay_inside(void **state)
{
    struct oci_intel_rdt config = {.clos_id = "gold", .l3_cache_schema = "L3:1=1F"};

    (void)state;
    put("gold", "schemata", "    L3:0=7f0;1=01f\n    MB:0= 20\n");
    assert_string_equal(refusal(config), "");
    config.mem_bw_schema = "MB:0=30";
    assert_non_null(strstr(refusal(config), "another value for MB:0"));
    config.mem_bw_schema = "L3:0=1";
    assert_non_null(strstr(refusal(config), "starts with MB:"));
    assert_string_equal(refusal((struct oci_intel_rdt){.clos_id = "/"}), "");
    assert_non_null(strstr(refusal((struct oci_intel_rdt){.clos_id = ".."}), "plain name"));
    assert_non_null(strstr(refusal((struct oci_intel_rdt){.clos_id = "a/b"}), "plain name"));
}

/* A FIFO keeps every write, where a file would keep the last. */
static void schemas_are_written_in_the_order_of_the_spec(void **state)
{
    struct oci_intel_rdt config = {.l3_cache_schema = "L3:0=f\nMB:0=9", .mem_bw_schema = "MB:0=20"};
    char written[64] = "";

    (void)state;
    LIST_APPEND(config.schemata, "L2:0=3");
    assert_int_equal(mkfifo("schemata", 0600), 0);
    OWNED_FD int fifo = open("schemata", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    assert_int_equal(rdt_update(&(struct rdt){.group = mount}, &config), 0);
    assert_true(read(fifo, written, sizeof(written) - 1) > 0);
    assert_string_equal(written, "L3:0=f\nMB:0=20\nL2:0=3\n");
    assert_int_equal(rdt_update(&(struct rdt){0}, &config), -1);
}

static void a_group_whose_schema_is_refused_is_not_left(void **state)
{
    const struct oci_intel_rdt config = {.clos_id = "gold", .l3_cache_schema = "L3:0=f"};
    struct rdt rdt;

    (void)state;
    assert_int_equal(rdt_plan_under(mount, &config, "box", &rdt), 0);
    assert_int_equal(rdt_create(&rdt, &config), -1);
    assert_non_null(strstr(error_message(), "gold/schemata"));
    assert_int_equal(access("gold", F_OK), -1);
}

static void stats_have_the_schemas_and_counters(void **state)
{
    (void)state;
    put(".", "schemata", "  L3:0=f\n  MB:0=20\n");
    put("mon_data/mon_L3_00", "llc_occupancy", "7\n");
    put("mon_data/mon_L3_00", "mbm_total_bytes", "Unavailable\n");
    assert_string_equal(json_format(rdt_stats(&(struct rdt){.group = mount}), false),
                        "{\"l3_cache_schema\":\"L3:0=f\",\"mem_bw_schema\":\"MB:0=20\","
                        "\"schemata\":[\"L3:0=f\",\"MB:0=20\"],"
                        "\"cmt_stats\":[{\"llc_occupancy\":7}]}\n");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_mount, remove_mount)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_group_without_a_name_comes_and_goes_with_the_container),
        TEST(a_named_group_is_joined_and_outlives_the_container),
        TEST(a_named_group_must_match_and_stay_inside),
        TEST(schemas_are_written_in_the_order_of_the_spec),
        TEST(a_group_whose_schema_is_refused_is_not_left),
        TEST(stats_have_the_schemas_and_counters),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

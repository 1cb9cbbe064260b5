#include "linux/seccomp_cache.h"

#include <seccomp.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "conformance/unit/test.h"

static char *folder;
static struct sock_filter steps[] = {BPF_STMT(BPF_RET | BPF_K, 7)};
static const struct seccomp_program program = {.code = steps, .length = ARRAY_SIZE(steps)};

static int make_folder(__attribute__((unused)) void **state)
{
    folder = mkdtemp(arena_strdup("/tmp/agentsbx-test.XXXXXX"));
    return !folder;
}

static int remove_folder(__attribute__((unused)) void **state)
{
    return dir_remove(AT_FDCWD, folder);
}

static struct oci_seccomp sample(void)
{
    struct oci_seccomp profile = {.default_action = SCMP_ACT_ERRNO(0)};
    struct oci_syscall_rule rule = {.action = SCMP_ACT_TRACE(0)};

    LIST_APPEND(profile.architectures, SCMP_ARCH_X86);
    LIST_APPEND(rule.names, "read");
    LIST_APPEND(rule.names, "vfork");
    LIST_APPEND(rule.args, (struct oci_syscall_arg){.op = SCMP_CMP_MASKED_EQ});
    LIST_APPEND(profile.syscalls, rule);
    return profile;
}

static bool is_cached(struct oci_seccomp profile)
{
    struct seccomp_program found;

    if (!seccomp_cache_get(folder, &profile, &found))
        return false;
    assert_int_equal(found.length, program.length);
    assert_memory_equal(found.code, steps, sizeof(steps));
    return true;
}

static void put(struct oci_seccomp profile)
{
    seccomp_cache_put(folder, &profile, &program);
}

static string_list entries(void)
{
    string_list names;

    assert_ok(dir_list(AT_FDCWD, folder, &names));
    return names;
}

/* For the sample with that change to `profile`, or to its `rule`. */
#define CACHED_WITH(...) \
    ({ \
        struct oci_seccomp profile = sample(); \
        __attribute__((unused)) struct oci_syscall_rule *rule = profile.syscalls.items; \
        __VA_ARGS__; \
        is_cached(profile); \
    })

TEST(all_that_affects_the_program_is_in_the_key)
{
    put(sample());
    assert_true(CACHED_WITH(profile.listener_path = "/a", profile.listener_metadata = "b"));
    assert_false(CACHED_WITH(profile.default_action = SCMP_ACT_LOG));
    assert_false(CACHED_WITH(profile.default_errno_ret.set = true));
    assert_false(CACHED_WITH(profile.default_errno_ret.value = 1));
    assert_false(CACHED_WITH(profile.architectures.items[0] = SCMP_ARCH_X32));
    assert_false(CACHED_WITH(profile.architectures.count = 0));
    assert_false(CACHED_WITH(profile.syscalls.count = 0));
    assert_false(CACHED_WITH(rule->action = SCMP_ACT_LOG));
    assert_false(CACHED_WITH(rule->errno_ret.set = true));
    assert_false(CACHED_WITH(rule->errno_ret.value = 1));
    assert_false(CACHED_WITH(rule->names.count = 1));
    assert_false(CACHED_WITH(rule->names.items[0] = "readv", rule->names.items[1] = "fork"));
    assert_false(CACHED_WITH(rule->args.count = 0));
    assert_false(CACHED_WITH(rule->args.items->index = 1));
    assert_false(CACHED_WITH(rule->args.items->op = SCMP_CMP_EQ));
    assert_false(CACHED_WITH(rule->args.items->value = UINT64_C(1) << 32));
    assert_false(CACHED_WITH(rule->args.items->value_two = UINT64_C(1) << 32));
}

TEST(an_entry_with_any_byte_changed_or_cut_off_is_not_used_and_is_replaced)
{
    size_t size;

    put(sample());
    const char *path = arena_printf("%s/%s", folder, entries().items[0]);
    char *entry = file_read(AT_FDCWD, path, 1 << 16, &size);
    for (size_t i = 0; i < size; i++) {
        assert_ok(file_replace(AT_FDCWD, path, entry, i, 0600));
        assert_false(is_cached(sample()));
        entry[i] ^= 1;
        assert_ok(file_replace(AT_FDCWD, path, entry, size, 0600));
        assert_false(is_cached(sample()));
        entry[i] ^= 1;
    }
    put(sample());
    assert_true(is_cached(sample()));
}

TEST(a_folder_that_others_can_reach_is_not_used)
{
    put(sample());
    assert_true(is_cached(sample()));
    assert_int_equal(chmod(folder, 0720), 0);
    assert_false(is_cached(sample()));
}

TEST(the_number_of_entries_is_bounded)
{
    struct oci_seccomp profile = sample();

    for (int i = 0; i < SECCOMP_CACHE_ENTRIES + 5; i++) {
        profile.default_errno_ret.value = i;
        put(profile);
        assert_true(is_cached(profile));
    }
    assert_int_equal(entries().count, SECCOMP_CACHE_ENTRIES);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(all_that_affects_the_program_is_in_the_key),
        IN_FOLDER(an_entry_with_any_byte_changed_or_cut_off_is_not_used_and_is_replaced),
        IN_FOLDER(a_folder_that_others_can_reach_is_not_used),
        IN_FOLDER(the_number_of_entries_is_bounded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Our declarations of libcriu, against CRIU's own header. */
#include "test.h"

#if __has_include(<criu/criu.h>)
#include <criu/criu.h>
#define LIBCRIU_NOTIFICATION criu_notify_arg_t
#include "checkpoint/libcriu.h"

TEST(the_declarations_match)
{
#define COMPARE(function, type) assert_true(__builtin_types_compatible_p(typeof(function), type));
    LIBCRIU_FUNCTIONS(COMPARE)
    assert_int_equal(LIBCRIU_CGROUPS_IGNORE, CRIU_CG_MODE_IGNORE);
    assert_int_equal(LIBCRIU_CGROUPS_SOFT, CRIU_CG_MODE_SOFT);
    assert_int_equal(LIBCRIU_CGROUPS_FULL, CRIU_CG_MODE_FULL);
    assert_int_equal(LIBCRIU_CGROUPS_STRICT, CRIU_CG_MODE_STRICT);
}
#else
#include <unistd.h>

TEST(the_declarations_match)
{
    if (access("/usr/sbin/criu", F_OK) == 0)
        fail_msg("criu is installed without its header: run contrib/setup packages check");
    skip();
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_declarations_match)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* cmocka, with assertions for our error convention. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/arena.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call) \
    do { \
        if ((call) < 0) \
            fail_msg("%s: %s", #call, error_message()); \
    } while (0)

/* The call fails, and its error holds each of the pieces. */
#define assert_refused(call, ...) \
    do { \
        assert_int_equal(call, -1); \
        assert_error_has((const char *[]){__VA_ARGS__, NULL}); \
    } while (0)

static inline void assert_error_has(const char **pieces)
{
    for (; *pieces; pieces++)
        if (!strstr(error_message(), *pieces))
            fail_msg("expected \"%s\" in: %s", *pieces, error_message());
}

/* Lets a test write JSON with single quotes. */
static inline char *quoted(const char *text)
{
    char *copy = arena_strdup(text);

    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    return copy;
}

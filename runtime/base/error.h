/* One error convention: a function that fails records why and returns -1 (or NULL). Callers add
 * context on the way up, and the top of the process reports the message once. */
#pragma once

#include <errno.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

struct error {
    int number; /* the errno behind it, or 0 */
    char message[1024];
};

/* Each of these evaluates to -1, so that `return error_new(...)` reads as one step. */
#define error_new(...) (error_record(0, __VA_ARGS__), error_result())
/* Appends ": no such file or directory" and the like, in the lower case that engines match. */
#define error_errno(...) (error_record(errno, __VA_ARGS__), error_result())
/* Puts "context: " before the error that a callee recorded. */
#define error_wrap(...) (error_prefix(__VA_ARGS__), error_result())

/* Gives the last error an errno for callers to test, and leaves its words alone. Returns -1. */
int error_renumber(int number);

const char *error_message(void);
int error_number(void);

/* Keeps the first error while clean-up runs, or carries one over from another process. */
struct error error_save(void);
void error_restore(const struct error *saved);

void error_record(int number, const char *format, ...) PRINTF_LIKE(2);
void error_prefix(const char *format, ...) PRINTF_LIKE(1);

static inline int error_result(void)
{
    return -1;
}

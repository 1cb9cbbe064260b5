#include "base/error.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static struct error last;

static void append(struct error *error, const char *text)
{
    size_t used = strlen(error->message);
    size_t length = strnlen(text, sizeof(error->message) - used - 1);

    memcpy(error->message + used, text, length);
    error->message[used + length] = '\0';
}

void error_record(int number, const char *format, ...)
{
    /* Built aside, since an argument may point into the last message. */
    struct error error = {.number = number};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error.message, sizeof(error.message), format, arguments);
    va_end(arguments);
    if (number) {
        char cause[128];

        snprintf(cause, sizeof(cause), ": %s", strerror(number));
        cause[2] = (char)tolower((unsigned char)cause[2]);
        /* A huge path must not push out the cause. */
        error.message[sizeof(error.message) / 2] = '\0';
        append(&error, cause);
    }
    error_restore(&error);
}

void error_prefix(const char *format, ...)
{
    struct error error = {.number = last.number};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error.message, sizeof(error.message) / 4, format, arguments);
    va_end(arguments);
    append(&error, ": ");
    append(&error, last.message);
    error_restore(&error);
}

int error_renumber(int number)
{
    errno = last.number = number;
    return -1;
}

const char *error_message(void)
{
    return last.message;
}

int error_number(void)
{
    return last.number;
}

struct error error_save(void)
{
    return last;
}

void error_restore(const struct error *saved)
{
    last = *saved;
    last.message[sizeof(last.message) - 1] = '\0';
    errno = last.number;
}

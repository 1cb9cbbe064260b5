#include "base/log.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"

static struct {
    int file, warnings;
    bool json, debug;
} settings = {.file = -1, .warnings = -1};

int log_open(const char *path, bool json, bool debug)
{
    settings.json = json;
    settings.debug = debug;
    if (text_empty(path))
        return 0;
    settings.file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC, 0644);
    return settings.file < 0 ? error_errno("open the log %s", path) : 0;
}

void log_close(void)
{
    fd_close(&settings.file);
    fd_close(&settings.warnings);
}

int log_divert_warnings(int fd)
{
    int before = settings.warnings;

    settings.warnings = fd;
    return before;
}

/* Printable text needs only these two escaped, in JSON and in logfmt alike. */
static const char *quote(const char *printable)
{
    char *quoted = arena_array(strlen(printable) + 1, 2), *end = quoted;

    for (; *printable; printable++) {
        if (*printable == '"' || *printable == '\\')
            *end++ = '\\';
        *end++ = *printable;
    }
    return quoted;
}

static void write_entry(int fd, const char *level, const char *message)
{
    const char *time = clock_format(clock_wall(), 0);

    if (settings.json)
        dprintf(fd, "{\"level\":\"%s\",\"msg\":\"%s\",\"time\":\"%s\"}\n", level, quote(message),
                time);
    else
        dprintf(fd, "time=\"%s\" level=%s msg=\"%s\"\n", time, level, quote(message));
}

static void emit(const char *level, const char *format, va_list arguments)
{
    struct arena_block *mark = arena_mark();
    bool is_error = text_equal(level, "error");
    char raw[2048];

    vsnprintf(raw, sizeof(raw), format, arguments);
    const char *message = text_printable(raw);
    if (settings.file >= 0)
        write_entry(settings.file, level, message);
    if (settings.warnings >= 0 && text_equal(level, "warning"))
        dprintf(settings.warnings, LOG_WARNING_PREFIX "%s\n", message);
    else if (settings.file < 0 && settings.json)
        write_entry(STDERR_FILENO, level, message);
    else if (is_error)
        dprintf(STDERR_FILENO, "agentsbx: %s\n", message);
    else if (settings.file < 0)
        dprintf(STDERR_FILENO, "agentsbx: %s: %s\n", level, message);
    arena_release(mark);
}

void log_error(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    emit("error", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    emit("warning", format, arguments);
    va_end(arguments);
}

void log_debug(const char *format, ...)
{
    va_list arguments;

    if (!settings.debug)
        return;
    va_start(arguments, format);
    emit("debug", format, arguments);
    va_end(arguments);
}

/* Reading, writing and waiting on a cgroup's control files. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "cgroup/tree.h"

enum { CONTROL_FILE_LIMIT = 64 << 20 };
enum { FIRST_PAUSE = 20000, PAUSE_DOUBLINGS = 9 };

const char *control_read(const char *folder, const char *file)
{
    size_t size;
    char *text =
        file_read(AT_FDCWD, arena_printf("%s/%s", folder, file), CONTROL_FILE_LIMIT, &size);

    if (text && size && text[size - 1] == '\n')
        text[size - 1] = '\0';
    return text;
}

int control_write(const char *folder, const char *file, const char *text)
{
    return file_write(AT_FDCWD, arena_printf("%s/%s", folder, file), text);
}

optional_uint control_number(const char *folder, const char *file, const char *key)
{
    const char *text = folder ? control_read(folder, file) : NULL;
    string_list words = text_split(text ?: "", " \n");
    optional_uint number = {0};
    size_t at = 0;

    if (key)
        while (at < words.count && !text_equal(words.items[at++], key))
            continue;
    if (at >= words.count)
        return number;
    if (text_equal(words.items[at], "max"))
        return (optional_uint){UINT64_MAX, true};
    number.set = text_to_uint(words.items[at], UINT64_MAX, &number.value) == 0;
    return number;
}

bool control_lists(const char *folder, const char *file, const char *word)
{
    return text_listed(text_split(control_read(folder, file) ?: "", " \n"), word);
}

number_list control_expand(const char *text)
{
    string_list ranges = text_split(text, ",");
    number_list numbers = {0};

    FOR_EACH(range, ranges) {
        char *end;
        size_t first = strtoul(*range, &end, 10), last = *end ? strtoul(end + 1, NULL, 10) : first;

        for (size_t number = first; number <= last; number++)
            LIST_APPEND(numbers, number);
    }
    return numbers;
}

int control_await(const char *folder, const char *line, int64_t deadline)
{
    OWNED_FD int fd = open(arena_printf("%s/cgroup.events", folder), O_RDONLY | O_CLOEXEC);
    struct pollfd change = {.fd = fd, .events = POLLPRI};

    while (fd >= 0) {
        char events[256] = "";

        if (pread(fd, events, sizeof(events) - 1, 0) < 0)
            break;
        if (strstr(events, line))
            return 0;
        int ready = TEMP_FAILURE_RETRY(poll(&change, 1, clock_milliseconds_until(deadline)));
        if (ready == 0)
            errno = ETIMEDOUT;
        if (ready <= 0)
            break;
    }
    if (errno == ENOENT || errno == ENODEV)
        return 0;
    return error_errno("wait for \"%s\" in cgroup %s", line, folder);
}

bool control_pause(unsigned round, int64_t deadline)
{
    struct timespec pause = {.tv_nsec = (long)FIRST_PAUSE
                                        << (round < PAUSE_DOUBLINGS ? round : PAUSE_DOUBLINGS)};

    if (clock_monotonic() >= deadline)
        return false;
    nanosleep(&pause, NULL);
    return true;
}

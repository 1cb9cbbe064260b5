#include "base/clock.h"

#include <inttypes.h>
#include <limits.h>
#include <time.h>

#include "base/arena.h"

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

int64_t clock_monotonic(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

char *clock_format(int64_t wall, int digits)
{
    time_t seconds = wall / SECOND;
    struct tm parts;
    char date[32];

    strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    return arena_printf("%s%.*sZ", date, digits ? digits + 1 : 0,
                        arena_printf(".%09" PRId64, wall % SECOND));
}

int clock_milliseconds_until(int64_t monotonic)
{
    int64_t left = monotonic - clock_monotonic();

    if (left <= 0)
        return 0;
    return left / MILLISECOND >= INT_MAX ? INT_MAX : (int)((left - 1) / MILLISECOND + 1);
}

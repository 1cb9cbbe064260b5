/* Time, in nanoseconds. */
#pragma once

#include <stdint.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

int64_t clock_monotonic(void);
int64_t clock_wall(void);

/* A wall time as RFC 3339 in UTC, with 0 to 9 digits of the second. Arena memory. */
char *clock_format(int64_t wall, int digits);

/* A timeout for poll: the milliseconds until a monotonic time, rounded up, and 0 once past. */
int clock_milliseconds_until(int64_t monotonic);

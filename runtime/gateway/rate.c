#include "gateway/rate.h"

#include "base/clock.h"

struct rate rate_new(uint64_t per_second, enum report_kind delayed)
{
    return (struct rate){.cost = (int64_t)((uint64_t)SECOND / (per_second ?: 1)),
                         .delayed = delayed};
}

int rate_wait_time(const struct rate *rate)
{
    return clock_milliseconds_until(rate->paid_until + rate->cost - SECOND);
}

bool rate_admits(struct rate *rate)
{
    int64_t now = clock_monotonic();

    if (rate_wait_time(rate) == 0)
        return true;
    if (!rate->last_delay || now - rate->last_delay > 2 * SECOND)
        report_refusal(rate->delayed, NULL, NULL, 0);
    rate->last_delay = now;
    return false;
}

void rate_pay(struct rate *rate)
{
    int64_t now = clock_monotonic();

    rate->paid_until = (rate->paid_until > now ? rate->paid_until : now) + rate->cost;
}

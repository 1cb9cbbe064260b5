/* `connection-rate` as a token bucket: a second's worth may come at once, and the excess waits. */
#pragma once

#include "gateway/report.h"

struct rate {
    int64_t cost, paid_until; /* nanoseconds */
    int64_t last_delay;
    enum report_kind delayed;
};

/* `per_second` may be POLICY_NONE. `delayed` is reported once for each run of delays. */
struct rate rate_new(uint64_t per_second, enum report_kind delayed);
/* Whether one more may go now. */
bool rate_admits(struct rate *rate);
void rate_pay(struct rate *rate);
/* The milliseconds until it admits one. */
int rate_wait_time(const struct rate *rate);

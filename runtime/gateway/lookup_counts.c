#include "gateway/lookup_counts.h"

#include "base/clock.h"
#include "gateway/permit.h"
#include "gateway/report.h"
#include "policy/keys.h"

#define BATCH_TIME (10 * SECOND)

/* A policy can have more entries than one list, and the last place counts for the rest. */
static uint64_t counts[2 * (ALLOW_INTERSECTION_LIMIT + KEY_LIST_LIMIT)];
static int64_t due;

void lookup_counts_add(const char *name)
{
    size_t entry = (size_t)permit_lookup_entry(name);

    counts[entry < ARRAY_SIZE(counts) ? entry : ARRAY_SIZE(counts) - 1]++;
    due = due ?: clock_monotonic() + BATCH_TIME;
}

int lookup_counts_wait_time(void)
{
    return due ? clock_milliseconds_until(due) : -1;
}

void lookup_counts_report(void)
{
    for (uint32_t entry = 0; entry < ARRAY_SIZE(counts); entry++) {
        if (counts[entry])
            report_send(
                &(struct report){.kind = REPORT_LOOKUPS, .port = entry, .sent = counts[entry]});
        counts[entry] = 0;
    }
    due = 0;
}

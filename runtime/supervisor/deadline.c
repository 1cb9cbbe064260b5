/* The keys `timeout` and `exec-timeout`. */
#include <sys/param.h>

#include "base/arena.h"
#include "base/clock.h"
#include "supervisor/deadline.h"
#include "supervisor/stop.h"
#include "supervisor/supervisor.h"

#define SLEEPER_PATIENCE (30 * SECOND)

static const char *key_of(const struct supervisor *supervisor)
{
    return supervisor->job.is_exec ? "exec-timeout" : "timeout";
}

void deadline_arm(struct supervisor *supervisor)
{
    const struct policy *policy = supervisor->job.policy;
    uint64_t allowed = supervisor->job.is_exec ? policy->exec_timeout : policy->timeout;
    bool ticking = supervisor->started && !supervisor->paused_since && allowed < INT64_MAX / 2;

    allowed += supervisor->job.has_sleeper ? SLEEPER_PATIENCE : 0;
    allowed -= MIN(allowed, supervisor->job.budget.nanoseconds);
    supervisor->deadline.due =
        ticking ? supervisor->started + supervisor->paused_for + (int64_t)allowed : 0;
}

static void on_deadline(void *context, short ready)
{
    struct supervisor *supervisor = context;

    (void)ready;
    if (supervisor->phase == PHASE_RUNNING)
        supervisor_stop(supervisor, END_TIMEOUT);
}

void deadline_watch(struct supervisor *supervisor)
{
    loop_add(&supervisor->loop, &supervisor->deadline, on_deadline, supervisor);
}

void deadline_start(struct supervisor *supervisor)
{
    supervisor->started = clock_monotonic();
    supervisor->paused_since = supervisor->paused_for = 0;
    deadline_arm(supervisor);
}

void deadline_pause(struct supervisor *supervisor, bool paused)
{
    if (paused == (supervisor->paused_since != 0))
        return;
    if (!paused)
        supervisor->paused_for += clock_monotonic() - supervisor->paused_since;
    supervisor->paused_since = paused ? clock_monotonic() : 0;
    deadline_arm(supervisor);
}

int64_t deadline_used(const struct supervisor *supervisor)
{
    return (supervisor->paused_since ?: clock_monotonic()) - supervisor->started -
           supervisor->paused_for + (int64_t)supervisor->job.budget.nanoseconds;
}

void deadline_explain(struct supervisor *supervisor)
{
    const char *key = key_of(supervisor);

    violation_report(supervisor, key, "deadline", 1,
                     arena_printf("stopped at the deadline: it ran for longer than %s",
                                  violation_setting(supervisor, key)));
}

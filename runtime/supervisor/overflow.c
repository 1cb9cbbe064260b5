#include "supervisor/overflow.h"

#include <inttypes.h>

#include "base/arena.h"
#include "supervisor/stop.h"
#include "supervisor/supervisor.h"

static void on_output(void *context)
{
    struct supervisor *supervisor = context;
    const struct streams *streams = &supervisor->streams;

    if (supervisor->phase == PHASE_RUNNING && (output_counts(streams->out.output).overflowed ||
                                               output_counts(streams->err.output).overflowed))
        supervisor_stop(supervisor, END_OUTPUT);
}

void overflow_watch(struct supervisor *supervisor)
{
    struct streams *streams = &supervisor->streams;

    if (supervisor->job.policy->on_overflow != OVERFLOW_KILL)
        return;
    streams->out.on_bytes = streams->err.on_bytes = on_output;
    streams->out.context = streams->err.context = supervisor;
}

static void explain_stream(struct supervisor *supervisor, const char *name,
                           struct output_counts counts)
{
    if (counts.redactions)
        violation_report(supervisor, "redact", name, counts.redactions,
                         arena_printf("%" PRIu64 " %s in %s overwritten with *: %s",
                                      counts.redactions,
                                      counts.redactions == 1 ? "value" : "values", name,
                                      violation_setting(supervisor, "redact")));
    if (counts.overflowed && supervisor->reason == END_OUTPUT)
        violation_report(supervisor, "output", name, 1,
                         arena_printf("stopped: %s went past %s, with on-overflow=kill", name,
                                      violation_setting(supervisor, "output")));
    else if (counts.dropped)
        violation_report(supervisor, "output", name, 1,
                         arena_printf("%s was cut: %" PRIu64 " bytes were dropped after %s", name,
                                      counts.dropped, violation_setting(supervisor, "output")));
}

void overflow_explain(struct supervisor *supervisor)
{
    explain_stream(supervisor, "stdout", output_counts(supervisor->streams.out.output));
    explain_stream(supervisor, "stderr", output_counts(supervisor->streams.err.output));
}

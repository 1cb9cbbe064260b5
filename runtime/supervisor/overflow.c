#include "supervisor/overflow.h"

#include <inttypes.h>

#include "base/arena.h"
#include "base/process.h"
#include "supervisor/stop.h"
#include "supervisor/supervisor.h"

#define WAY_OUT "write it to a file, or raise output with --set or AGENTSBX_OUTPUT"

static const char *name_of(const struct supervisor *supervisor, const struct relay *relay)
{
    return relay == &supervisor->streams.out ? "stdout" : "stderr";
}

static void announce_cut(struct supervisor *supervisor, struct relay *relay)
{
    const char *name = name_of(supervisor, relay);

    if (relay->cut_announced || !output_counts(relay->output).cut ||
        (supervisor->stopped && supervisor->reason == END_OUTPUT))
        return;
    relay->cut_announced = true;
    violation_report(supervisor, "output", name, 1,
                     arena_printf("%s is being cut at %s: for all of it, " WAY_OUT, name,
                                  violation_setting(supervisor, "output")));
}

static bool must_stop(const struct supervisor *supervisor)
{
    const struct streams *streams = &supervisor->streams;

    return supervisor->redactor->lost || (supervisor->job.policy->on_overflow == OVERFLOW_KILL &&
                                          (output_counts(streams->out.output).overflowed ||
                                           output_counts(streams->err.output).overflowed));
}

static void on_bytes(void *context)
{
    struct supervisor *supervisor = context;

    if (supervisor->phase == PHASE_RUNNING && must_stop(supervisor))
        supervisor_stop(supervisor, END_OUTPUT);
    announce_cut(supervisor, &supervisor->streams.out);
    announce_cut(supervisor, &supervisor->streams.err);
    throttle_charge(supervisor);
}

void overflow_watch(struct supervisor *supervisor)
{
    struct streams *streams = &supervisor->streams;

    streams->in.on_bytes = streams->out.on_bytes = streams->err.on_bytes = on_bytes;
    streams->in.context = streams->out.context = streams->err.context = supervisor;
    throttle_watch(supervisor);
}

static bool succeeded(const struct supervisor *supervisor)
{
    return supervisor->reason == END_EXITED && supervisor->ending.value == 0;
}

/* A person, the reader of a log and that of a JSON result all see the loss for themselves. */
static bool loss_fails(const struct supervisor *supervisor)
{
    const struct supervisor_job *job = &supervisor->job;

    return succeeded(supervisor) && job->policy->on_overflow != OVERFLOW_TRUNCATE &&
           job->reader == READER_CALLER && !supervisor->streams.to_terminal &&
           (job->is_exec || !job->plan->in_pod);
}

/* `lost` is 0 where the count is unknown. */
static void fail(struct supervisor *supervisor, uint64_t lost, const char *advice)
{
    supervisor->reason = END_OUTPUT;
    supervisor_notice(supervisor,
                      "exit code %d: the command itself succeeded, but %s bytes of its stdout were "
                      "lost. For all of it, %s; on-overflow=truncate accepts the loss",
                      LOST_OUTPUT_EXIT_CODE, lost ? arena_printf("%" PRIu64, lost) : "some",
                      advice);
}

static void explain_stream(struct supervisor *supervisor, struct relay *relay)
{
    struct output_counts counts = output_counts(relay->output);
    const char *name = name_of(supervisor, relay);

    if (counts.redactions)
        violation_report(supervisor, "redact", name, counts.redactions,
                         arena_printf("%" PRIu64 " %s in %s overwritten with *: %s",
                                      counts.redactions,
                                      counts.redactions == 1 ? "value" : "values", name,
                                      violation_setting(supervisor, "redact")));
    announce_cut(supervisor, relay);
    if (counts.overflowed && supervisor->reason == END_OUTPUT && !supervisor->redactor->lost)
        violation_report(supervisor, "output", name, 1,
                         arena_printf("stopped: %s went past %s, with on-overflow=kill", name,
                                      violation_setting(supervisor, "output")));
}

static const char *with_cause(const char *text, int number)
{
    error_record(number, "%s", text);
    return error_message();
}

void overflow_explain(struct supervisor *supervisor)
{
    uint64_t dropped = output_counts(supervisor->streams.out.output).dropped;

    if (supervisor->streams.in.read_error)
        supervisor_notice(supervisor, "%s",
                          with_cause("stdin ended early", supervisor->streams.in.read_error));
    explain_stream(supervisor, &supervisor->streams.out);
    explain_stream(supervisor, &supervisor->streams.err);
    if (supervisor->redactor->lost) {
        supervisor->reason = succeeded(supervisor) ? END_OUTPUT : supervisor->reason;
        violation_report(supervisor, "redact", "redactor lost", 1,
                         arena_printf("stopped: the process that enforces %s has died, so later "
                                      "output was withheld: run the command again",
                                      violation_setting(supervisor, "redact")));
    } else if (dropped && loss_fails(supervisor)) {
        fail(supervisor, dropped, WAY_OUT);
    }
}

void overflow_close_streams(struct supervisor *supervisor)
{
    struct relay *out = &supervisor->streams.out;

    relay_close_sink(out);
    if (out->write_error || out->read_error) {
        violation_report(supervisor, "output", "stream failed", 1,
                         out->write_error
                             ? with_cause("stdout could not be written", out->write_error)
                             : with_cause("stdout could not be read", out->read_error));
        if (loss_fails(supervisor))
            fail(supervisor, 0, "mend that and run it again");
    } else if (out->lost) {
        violation_report(supervisor, "output", "reader stalled", 1,
                         "the end of the output was dropped: its reader had stopped reading");
        if (loss_fails(supervisor))
            fail(supervisor, out->lost, "keep reading, or write it to a file");
    }
    relay_close_sink(&supervisor->streams.err);
}

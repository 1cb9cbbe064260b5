#include "stream/output.h"

#include <sys/param.h>

#include "base/arena.h"

struct output {
    struct redact_client *redactor; /* NULL under `redact=none` */
    enum redact_stream stream;
    struct cap cap;
    bool terminal;
    uint64_t bytes, redactions;
    uint64_t held; /* bytes that the redactor has not given back */
};

struct output *output_new(const struct policy *policy, struct redact_client *redactor,
                          enum redact_stream stream, cap_sink *sink, void *context)
{
    struct output *output = arena_alloc(sizeof(*output));

    output->redactor = policy->redact.count ? redactor : NULL;
    output->stream = stream;
    if (cap_open(&output->cap, policy->output, policy->output_tail, sink, context) < 0)
        return NULL;
    return output;
}

void output_close(struct output *output)
{
    if (output)
        cap_close(&output->cap);
}

void output_use_terminal(struct output *output)
{
    output->terminal = true;
    output->cap.newline = "\r\n";
}

void output_note_line(struct output *output)
{
    output->cap.in_line = false;
}

static bool is_redacted(const struct output *output)
{
    return output->redactor && redact_client_is_needed(output->redactor);
}

static void redact(struct output *output, enum redact_action action, const char *bytes, size_t size)
{
    struct redact_request request = {output->stream, action, .size = size};
    struct redact_reply reply;

    output->held += size;
    if (!output->held || redact_client_call(output->redactor, request, bytes, &reply) < 0)
        return;
    for (size_t done = 0;; done += size) {
        size = MIN(reply.size - MIN(done, reply.size), output->held);
        output->held -= size;
        output->redactions = reply.redactions;
        cap_write(&output->cap, output->redactor->area->out + done, size);
        if (!reply.has_more || redact_client_next(output->redactor, &reply) < 0)
            return;
    }
}

char *output_room(const struct output *output, size_t *size)
{
    if (!output || !output->redactor || !output->redactor->pid)
        return NULL;
    /* An operator's pattern may take a second over each chunk, and a deadline would wait. */
    if (!output->redactor->policy->patterns.count)
        *size = REDACT_BATCH;
    return output->redactor->area->in;
}

void output_write(struct output *output, const char *bytes, size_t size)
{
    output->bytes += size;
    if (is_redacted(output))
        redact(output, REDACT_WRITE, bytes, size);
    else
        cap_write(&output->cap, bytes, size);
}

bool output_is_holding(const struct output *output)
{
    return output->held > 0;
}

void output_release(struct output *output)
{
    redact(output, output->terminal ? REDACT_RELEASE : REDACT_PAUSE, "", 0);
}

bool output_has_tail(const struct output *output)
{
    return output->cap.seen > output->cap.passed;
}

void output_flush_tail(struct output *output)
{
    cap_flush(&output->cap);
}

void output_renew(struct output *output)
{
    cap_renew(&output->cap);
}

void output_finish(struct output *output)
{
    redact(output, REDACT_RELEASE, "", 0);
    cap_flush(&output->cap);
}

bool output_is_transparent(const struct output *output)
{
    return output->cap.limit == POLICY_NONE && !is_redacted(output);
}

void output_count(struct output *output, size_t size)
{
    output->bytes += size;
}

uint64_t output_used(const struct output *output)
{
    return output->cap.seen;
}

void output_charge(struct output *output, uint64_t bytes)
{
    output->cap.seen = output->cap.passed = MIN(bytes, output->cap.limit);
}

struct output_counts output_counts(const struct output *output)
{
    return (struct output_counts){
        .bytes = output->bytes,
        .dropped =
            output->cap.dropped + (output->held && output->redactor->lost ? output->held : 0),
        .redactions = output->redactions,
        .overflowed = output->cap.overflowed,
        .cut = output->cap.cut,
    };
}

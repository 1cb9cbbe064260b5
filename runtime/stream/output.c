#include "stream/output.h"

#include <sys/param.h>

#include "base/arena.h"
#include "stream/cap.h"
#include "stream/redact/redact.h"

struct output {
    struct redactor *redactor;
    struct cap cap;
    uint64_t bytes;
};

static void to_cap(void *cap, const char *bytes, size_t size)
{
    cap_write(cap, bytes, size);
}

struct output *output_new(const struct policy *policy, string_list secrets, output_sink *sink,
                          void *context)
{
    struct output *output = arena_alloc(sizeof(*output));

    if (cap_open(&output->cap, policy->output, policy->output_tail, sink, context) < 0)
        return NULL;
    output->redactor = redactor_new(policy, secrets, to_cap, &output->cap);
    if (output->redactor)
        return output;
    cap_close(&output->cap);
    return NULL;
}

void output_free(struct output *output)
{
    redactor_free(output->redactor);
    cap_close(&output->cap);
}

void output_use_terminal(struct output *output)
{
    output->cap.newline = "\r\n";
}

void output_write(struct output *output, const char *bytes, size_t size)
{
    output->bytes += size;
    redactor_write(output->redactor, bytes, size);
}

bool output_is_holding(const struct output *output)
{
    return redactor_is_holding(output->redactor);
}

void output_release(struct output *output)
{
    redactor_release(output->redactor);
}

void output_finish(struct output *output)
{
    redactor_release(output->redactor);
    cap_finish(&output->cap);
}

bool output_is_transparent(const struct output *output)
{
    return output->cap.limit == POLICY_NONE && redactor_is_idle(output->redactor);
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
        .dropped = output->cap.dropped,
        .redactions = redactor_count(output->redactor),
        .overflowed = output->cap.overflowed,
    };
}

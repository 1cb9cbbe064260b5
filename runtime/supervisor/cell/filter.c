#include "supervisor/cell/filter.h"

#include <sys/param.h>
#include <sys/wait.h>

#include "base/cell_protocol.h"
#include "base/error.h"

/* An object costs at least this much, which bounds their number. */
enum { OBJECT_COST = 64 };
/* An error is shown even after objects have used up the budget. */
enum { FIELD_RESERVE = 4 << 10 };

static void pass(void *context, const char *bytes, size_t size)
{
    struct cell_filter *filter = context;

    if (size)
        frame_add(filter->passed, CELL_STDOUT, bytes, size);
}

static void pass_error(void *context, const char *bytes, size_t size)
{
    struct cell_filter *filter = context;

    if (size)
        frame_add(filter->passed, CELL_STDERR, bytes, size);
}

int cell_filter_open(struct cell_filter *filter, const struct policy *policy,
                     struct redact_client *redactor, struct buffer *passed)
{
    *filter = (struct cell_filter){policy, redactor, passed, .object_closed = true};
    filter->out = output_new(policy, redactor, REDACT_STDOUT, pass, filter);
    filter->err = output_new(policy, redactor, REDACT_STDERR, pass_error, filter);
    return filter->out && filter->err ? 0 : -1;
}

void cell_filter_close(struct cell_filter *filter)
{
    output_close(filter->out);
    output_close(filter->err);
}

static void take_stream(struct output *output, const struct frame *frame)
{
    for (size_t at = 0; at < frame->size; at += REDACT_CHUNK)
        output_write(output, frame->bytes + at, MIN(frame->size - at, REDACT_CHUNK));
}

/* A picture is no text: a pattern that matched in it would only corrupt it. */
static int redact(struct cell_filter *filter, const struct frame *frame)
{
    if (frame->kind == CELL_BINARY || !filter->policy->redact.count)
        return 0;
    return redact_client_bytes(filter->redactor, frame->bytes, frame->size,
                               &filter->results.redactions);
}

static uint64_t budget_left(const struct cell_filter *filter)
{
    return filter->policy->output - MIN(filter->spent, filter->policy->output);
}

static void collect(void *buffer, const char *bytes, size_t size)
{
    buffer_add(buffer, bytes, size);
}

/* Text that comes once, and keeps its head and tail as a stream does. */
static int take_field(struct cell_filter *filter, const struct frame *frame)
{
    uint64_t limit = MAX(budget_left(filter), MIN(filter->policy->output, FIELD_RESERVE));
    uint32_t bit = UINT32_C(1) << (frame->kind - 'A');
    struct buffer kept = {0};
    struct cap cap;

    if (filter->fields & bit)
        return error_new("a second frame of kind %c", frame->kind);
    filter->fields |= bit;
    filter->object_closed = frame->kind != CELL_VALUE;
    filter->results.bytes += frame->size;
    filter->spent += frame->size;
    if (redact(filter, frame) < 0)
        return -1;
    if (frame->size <= limit) {
        frame_add(filter->passed, frame->kind, frame->bytes, frame->size);
        return 0;
    }
    if (cap_open(&cap, limit, filter->policy->output_tail, collect, &kept) < 0)
        return -1;
    cap_write(&cap, frame->bytes, frame->size);
    cap_flush(&cap);
    filter->results.dropped += cap.dropped;
    frame_add(filter->passed, frame->kind, kept.bytes, kept.end);
    cap_close(&cap);
    buffer_free(&kept);
    return 0;
}

/* Half a picture or table is of no use, so it passes whole or not at all. */
static int take_form(struct cell_filter *filter, const struct frame *frame)
{
    bool fits = frame->size + OBJECT_COST <= budget_left(filter);

    filter->results.bytes += frame->size;
    if (frame->kind == CELL_DISPLAY)
        filter->object_closed = !fits;
    if (!fits || filter->object_closed) {
        filter->results.dropped += frame->size;
        return 0;
    }
    filter->spent += frame->size + OBJECT_COST;
    if (redact(filter, frame) < 0)
        return -1;
    frame_add(filter->passed, frame->kind, frame->bytes, frame->size);
    return 0;
}

static int take_end(struct cell_filter *filter, const struct frame *frame)
{
    const unsigned char *bytes = (const unsigned char *)frame->bytes;
    bool died = frame->kind == CELL_DIED;

    if (frame->size != 1u + died || (died && bytes[1] >= NSIG))
        return error_new("a malformed frame of kind %c", frame->kind);
    filter->ended = true;
    filter->died = died;
    filter->status = died && bytes[1] ? bytes[1] : W_EXITCODE(bytes[0], 0);
    return 0;
}

static int take(struct cell_filter *filter, const struct frame *frame)
{
    switch (frame->kind) {
    case CELL_BEGUN:
        filter->begun = true;
        return 0;
    case CELL_RESTARTED:
        filter->restarted = true;
        return 0;
    case CELL_STDOUT:
    case CELL_STDERR:
        take_stream(frame->kind == CELL_STDOUT ? filter->out : filter->err, frame);
        return 0;
    case CELL_VALUE:
    case CELL_ERROR_NAME:
    case CELL_ERROR_MESSAGE:
    case CELL_TRACEBACK:
    case CELL_VARIABLES:
        return take_field(filter, frame);
    case CELL_DISPLAY:
    case CELL_TEXT:
    case CELL_BINARY:
        return take_form(filter, frame);
    case CELL_SHOWN:
        if (!filter->object_closed)
            frame_add(filter->passed, CELL_SHOWN, NULL, 0);
        filter->object_closed = true;
        return 0;
    case CELL_ENDED:
    case CELL_DIED:
        return take_end(filter, frame);
    default:
        return error_new("a frame of unknown kind %d", frame->kind);
    }
}

int cell_filter_take(struct cell_filter *filter, struct buffer *received)
{
    struct frame frame;
    int taken = 0;

    while (!filter->ended && (taken = frame_take(received, CELL_FRAME_LIMIT, &frame)) > 0)
        if (take(filter, &frame) < 0)
            return -1;
    return MIN(taken, 0);
}

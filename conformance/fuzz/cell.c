/* What a driver could send for a cell, through the runtime's filter and into a result. */
#include <sys/param.h>

#include "agent/cell/result.h"
#include "agent/cell/warnings.h"
#include "base/cell_protocol.h"
#include "base/text.h"
#include "conformance/fuzz/fuzz.h"
#include "supervisor/cell/filter.h"

enum { OUTPUT = 200, TAIL = 16, MARKER = 48, FIELDS = 5 };

static void assert_text(const char *text)
{
    for (size_t left = strlen(text), length; left; left -= length, text += length) {
        length = text_utf8_length(text, left);
        assert(length);
    }
}

static void on_text(void *told, UNUSED int fd, const char *text)
{
    assert_text(text);
    *(size_t *)told += strlen(text);
}

/* The bytes arrive `step` at a time, and nothing may depend on that. */
static const char *result_of(const uint8_t *bytes, size_t size, size_t step)
{
    const struct policy policy = {.output = OUTPUT, .output_tail = TAIL};
    struct buffer received = {0}, passed = {0};
    size_t told = 0, total = 0;
    const struct cell_request request = {.on_text = on_text, .callback_context = &told};
    struct cell_result result = {0};
    struct result_builder builder = {&request, .result = &result};
    struct cell_filter filter;
    struct frame frame;

    assert(cell_filter_open(&filter, &policy, NULL, &passed) == 0);
    for (size_t at = 0; at < size; at += step) {
        buffer_add(&received, bytes + at, MIN(step, size - at));
        if (cell_filter_take(&filter, &received) < 0)
            break;
    }
    output_finish(filter.out);
    output_finish(filter.err);
    while (frame_take(&passed, CELL_FRAME_LIMIT, &frame) > 0) {
        /* It cannot speak as the runtime. */
        assert(frame.kind && strchr("OEVDTPSNMKW", frame.kind));
        total += frame.size;
        result_take(&builder, &frame);
    }
    assert(!buffer_size(&passed) && total <= OUTPUT + (2 + FIELDS) * (OUTPUT + TAIL + MARKER));
    result_finish(&builder, NULL);
    assert(told == strlen(result.out) + strlen(result.err));
    cell_filter_close(&filter);
    buffer_free(&received);
    buffer_free(&passed);
    result.record = json_new(JSON_NULL);
    return json_format(cell_result_json(&result), false);
}

static void fuzz(const uint8_t *bytes, size_t size, const char *text)
{
    const char *whole = result_of(bytes, size, size);

    assert(json_parse(whole, strlen(whole), false));
    assert(text_equal(whole, result_of(bytes, size, 3)));
    cell_warnings(size % 2 ? CELL_PYTHON : CELL_JAVASCRIPT, text, size);
}

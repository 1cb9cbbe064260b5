#include "agent/cell/result.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/base64.h"
#include "base/cell_protocol.h"
#include "base/text.h"

enum { MIME_TYPE_LIMIT = 127, VARIABLE_LIMIT = 200 };

static char *as_text(const char *bytes, size_t size)
{
    static const char replacement[] = "\xef\xbf\xbd";
    struct buffer text = {0};
    size_t start = 0;

    for (size_t at = 0, length; at < size; at += length ?: 1) {
        length = bytes[at] ? text_utf8_length(bytes + at, size - at) : 0;
        if (length)
            continue;
        buffer_add(&text, bytes + start, at - start);
        buffer_add(&text, replacement, strlen(replacement));
        start = at + 1;
    }
    if (!start)
        return arena_copy(bytes, size);
    buffer_add(&text, bytes + start, size - start);

    char *copy = arena_copy(text.bytes, text.end);
    buffer_free(&text);
    return copy;
}

/* The bytes at the end that may be the start of a character. */
static size_t unfinished(const unsigned char *bytes, size_t size)
{
    for (size_t back = 1; back <= 3 && back <= size; back++) {
        unsigned char byte = bytes[size - back];

        if ((byte & 0xc0) != 0x80)
            return (byte >= 0xf0   ? 4U
                    : byte >= 0xe0 ? 3U
                    : byte >= 0xc0 ? 2U
                                   : 1U) > back
                       ? back
                       : 0;
    }
    return 0;
}

static void tell_text(struct result_builder *builder, int stream, bool last)
{
    const struct cell_request *request = builder->request;
    size_t size = builder->streams[stream].end - builder->told[stream];

    if (!request->on_text || !size)
        return;
    const char *bytes = builder->streams[stream].bytes + builder->told[stream];
    size -= last ? 0 : unfinished((const unsigned char *)bytes, size);
    builder->told[stream] += size;
    if (size)
        request->on_text(request->callback_context, STDOUT_FILENO + stream, as_text(bytes, size));
}

static void tell_displays(struct result_builder *builder)
{
    const struct cell_request *request = builder->request;

    for (; builder->displayed < builder->result->displays.count; builder->displayed++)
        if (request->on_display)
            request->on_display(request->callback_context,
                                &builder->result->displays.items[builder->displayed]);
}

static bool is_mime_type(const char *text)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789.+-_/");

    return length <= MIME_TYPE_LIMIT && !text[length] && strchr(text, '/');
}

/* These alone pass unredacted, so the type must not be able to carry text. */
static bool is_binary_type(const char *type)
{
    static const char *const types[] = {"image/png", "image/jpeg", "image/gif", "image/webp",
                                        "application/pdf"};

    FOR_EACH_IN_ARRAY(known, types)
        if (text_equal(type, *known))
            return true;
    return false;
}

static void take_form(struct result_builder *builder, const struct frame *frame)
{
    struct cell_result *result = builder->result;
    const char *newline = memchr(frame->bytes, '\n', frame->size);
    bool binary = frame->kind == CELL_BINARY;

    if (!newline || builder->displayed == result->displays.count)
        return;
    const char *type = arena_copy(frame->bytes, (size_t)(newline - frame->bytes));
    size_t size = frame->size - (size_t)(newline + 1 - frame->bytes);

    if (is_mime_type(type) && binary == is_binary_type(type))
        LIST_APPEND(result->displays.items[result->displays.count - 1].outputs,
                    (struct cell_output){type,
                                         binary ? base64_encode(newline + 1, size)
                                                : as_text(newline + 1, size),
                                         binary});
}

static void take_variables(struct cell_result *result, char *lines)
{
    for (char *type; result->variables.count < VARIABLE_LIMIT && (type = strsep(&lines, "\n"));) {
        const char *name = strsep(&type, "\t");

        if (type && *name)
            LIST_APPEND(result->variables, (struct cell_variable){name, type});
    }
}

void result_take(struct result_builder *builder, const struct frame *frame)
{
    struct cell_result *result = builder->result;

    if (frame->kind == CELL_TEXT || frame->kind == CELL_BINARY) {
        take_form(builder, frame);
        return;
    }
    if (frame->kind == CELL_STDOUT || frame->kind == CELL_STDERR) {
        buffer_add(&builder->streams[frame->kind == CELL_STDERR], frame->bytes, frame->size);
        tell_text(builder, frame->kind == CELL_STDERR, false);
        return;
    }

    tell_displays(builder);

    char *text = as_text(frame->bytes, frame->size);
    if (frame->kind == CELL_VALUE)
        result->value = text;
    if (frame->kind == CELL_VALUE || frame->kind == CELL_DISPLAY)
        LIST_APPEND(result->displays,
                    (struct cell_display){text, .is_value = frame->kind == CELL_VALUE});
    else if (frame->kind == CELL_ERROR_NAME)
        result->error.name = text;
    else if (frame->kind == CELL_ERROR_MESSAGE)
        result->error.message = text;
    else if (frame->kind == CELL_TRACEBACK)
        result->error.traceback = text;
    else if (frame->kind == CELL_VARIABLES)
        take_variables(result, text);
}

static bool is_true(const struct json *value)
{
    return value && value->boolean;
}

/* The runtime's word on how the cell ended counts for more than the interpreter's. */
static void read_record(struct cell_result *result)
{
    const struct json *record = result->record, *cell = json_get(record, "cell");
    const char *reason = json_get(record, "reason")->text;
    bool died = is_true(json_get(cell, "interpreterDied"));
    struct cell_error *error = &result->error;

    result->exit_code = (int)strtol(json_get(record, "exitCode")->text, NULL, 10);
    result->state_lost = is_true(json_get(cell, "stateLost"));
    FOR_EACH(notice, json_get(record, "notices")->children)
        LIST_APPEND(result->notices, (*notice)->text);
    if (text_equal(reason, "timeout")) {
        error->name = "TimeoutError";
        error->message = died ? "the cell was killed at its deadline, and the state is lost"
                              : "the cell was interrupted at its deadline, and the state is kept";
    } else if (died) {
        error->name = "InterpreterDied";
        error->message =
            text_equal(reason, "memory")
                ? "the interpreter ran out of memory, and its state is lost"
                : arena_printf("the interpreter ended with code %d, and its state is lost",
                               result->exit_code);
    } else if (text_equal(reason, "signaled") && !error->name) {
        error->name = "Interrupt";
        error->message = "the cell was cancelled";
    }
}

void result_finish(struct result_builder *builder, struct json *record)
{
    struct cell_result *result = builder->result;

    tell_displays(builder);
    for (int stream = 0; stream < 2; stream++) {
        struct buffer *text = &builder->streams[stream];

        tell_text(builder, stream, true);
        *(stream ? &result->err : &result->out) = as_text(text->bytes, text->end);
        buffer_free(text);
    }
    result->record = record;
    if (record)
        read_record(result);
    result->error.message = result->error.message ?: "";
    result->error.traceback = result->error.traceback ?: "";
}

static void add_output(struct json *outputs, const char *type, const char *data)
{
    struct json *output = json_append(outputs, json_new(JSON_OBJECT));

    json_set(output, "mimeType", json_string(type));
    json_set(output, "data", json_string(data));
}

struct json *cell_result_json(const struct cell_result *result)
{
    struct json *object = json_new(JSON_OBJECT);

    json_set(object, "stdout", json_string(result->out));
    json_set(object, "stderr", json_string(result->err));
    json_set(object, "value", json_string(result->value));

    struct json *outputs = json_set(object, "outputs", json_new(JSON_ARRAY));
    FOR_EACH(display, result->displays) {
        if (!display->outputs.count && !display->is_value)
            add_output(outputs, "text/plain", display->text);
        FOR_EACH(output, display->outputs)
            add_output(outputs, output->mime_type, output->data);
    }

    struct json *error =
        json_set(object, "error", json_new(result->error.name ? JSON_OBJECT : JSON_NULL));
    if (result->error.name) {
        json_set(error, "name", json_string(result->error.name));
        json_set(error, "message", json_string(result->error.message));
        json_set(error, "traceback", json_string(result->error.traceback));
    }

    struct json *variables = json_set(object, "variables", json_new(JSON_ARRAY));
    FOR_EACH(variable, result->variables) {
        struct json *entry = json_append(variables, json_new(JSON_OBJECT));

        json_set(entry, "name", json_string(variable->name));
        json_set(entry, "type", json_string(variable->type));
    }
    json_set(object, "stateLost", json_bool(result->state_lost));
    json_set(object, "notices", json_strings(result->notices));
    json_set(object, "record", result->record);
    return object;
}

#include "agent/mcp/tools.h"

#include <stdlib.h>
#include <string.h>

#include "agent/mcp/session.h"
#include "agent/mcp/settings.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "policy/units.h"

static const struct tool *const tools[] = {
    &mcp_tool_run,       &mcp_tool_run_code,   &mcp_tool_process,
    &mcp_tool_read_file, &mcp_tool_write_file, &mcp_tool_edit_file,
    &mcp_tool_diff,      &mcp_tool_snapshot,   &mcp_tool_rollback,
};

#define FOR_EACH_PARAMETER(parameter, tool) \
    for (const struct parameter *parameter = (tool)->parameters; (parameter)->name; (parameter)++)

const struct tool *tools_find(const char *name)
{
    FOR_EACH_IN_ARRAY(tool, tools)
        if (text_equal((*tool)->name, name))
            return *tool;
    return NULL;
}

static struct json *input_schema(const struct tool *tool)
{
    struct json *schema = json_new(JSON_OBJECT);
    string_list required = {0};

    json_set(schema, "type", json_string("object"));

    struct json *properties = json_set(schema, "properties", json_new(JSON_OBJECT));
    FOR_EACH_PARAMETER(parameter, tool)
    {
        struct json *property = json_set(properties, parameter->name, json_new(JSON_OBJECT));

        json_set(property, "type", json_string(parameter->type));
        json_set(property, "description", json_string(parameter->description));
        if (parameter->choices)
            json_set(property, "enum", json_strings(text_split(parameter->choices, ", ")));
        if (parameter->required)
            LIST_APPEND(required, parameter->name);
    }
    if (required.count)
        json_set(schema, "required", json_strings(required));
    json_set(schema, "additionalProperties", json_bool(false));
    return schema;
}

/* No tool has an outputSchema: several clients would then drop its text and pictures. */
struct json *tools_list(void)
{
    struct json *list = json_new(JSON_ARRAY);

    FOR_EACH_IN_ARRAY(tool, tools) {
        struct json *item = json_append(list, json_new(JSON_OBJECT));

        json_set(item, "name", json_string((*tool)->name));
        json_set(item, "title", json_string((*tool)->title));
        json_set(item, "description", json_string((*tool)->describe()));
        json_set(item, "inputSchema", input_schema(*tool));

        struct json *hints = json_set(item, "annotations", json_new(JSON_OBJECT));
        json_set(hints, "readOnlyHint", json_bool((*tool)->read_only));
        json_set(hints, "openWorldHint", json_bool(settings_have_network()));
    }
    return list;
}

/* Some clients send null for every argument that the model left out. */
static const struct json *given(const struct json *arguments, const char *name)
{
    const struct json *value = json_get(arguments, name);

    return value && value->kind != JSON_NULL ? value : NULL;
}

static int check_value(const struct parameter *parameter, const struct json *value)
{
    enum json_kind kind = text_equal(parameter->type, "string")    ? JSON_STRING
                          : text_equal(parameter->type, "boolean") ? JSON_BOOL
                                                                   : JSON_NUMBER;

    if (!value)
        return parameter->required ? error_new("the argument %s is missing", parameter->name) : 0;
    if (value->kind != kind)
        return error_new("%s must be %s, not %s", parameter->name, json_kind_name(kind),
                         json_kind_name(value->kind));
    if (parameter->choices && !text_listed(text_split(parameter->choices, ", "), value->text))
        return error_new("%s must be one of: %s", parameter->name, parameter->choices);
    return 0;
}

int tool_check(const struct tool *tool, const struct json *arguments)
{
    string_list names = {0};

    if (arguments && arguments->kind != JSON_OBJECT && arguments->kind != JSON_NULL)
        return error_new("the arguments must be an object, not %s",
                         json_kind_name(arguments->kind));
    FOR_EACH_PARAMETER(parameter, tool)
    LIST_APPEND(names, parameter->name);
    for (size_t i = 0; arguments && i < arguments->children.count; i++)
        if (!text_listed(names, arguments->children.items[i]->key))
            return error_new("%s has no argument \"%.64s\": it takes %s", tool->name,
                             arguments->children.items[i]->key,
                             names.count ? text_join(names, ", ") : "none");
    FOR_EACH_PARAMETER(parameter, tool)
    if (check_value(parameter, given(arguments, parameter->name)) < 0)
        return -1;
    return 0;
}

enum lane tool_lane(const struct tool *tool, const struct json *arguments)
{
    const struct json *language = given(arguments, "language");

    return language && text_equal(language->text, "javascript") ? LANE_JAVASCRIPT : tool->lane;
}

struct json *tool_perform(const struct tool *tool, const struct json *arguments, int cancel)
{
    struct tool_call call = {.arguments = arguments, .cancel = cancel};
    int status = session_start();

    /* A call that was cancelled during a slow start must not run now. */
    if (status == 0 && fd_wait_readable(cancel, 0) != 0)
        return result_of_error("cancelled");

    const char *news = status == 0 ? session_take_news() : NULL;
    if (news)
        result_note(&call.result, "%s", news);
    if (status < 0 || tool->run(&call) < 0) {
        call.result.failed = true;
        result_note(&call.result, "%s", error_message());
    }
    return result_json(&call.result);
}

const char *argument_text(const struct tool_call *call, const char *name)
{
    const struct json *value = given(call->arguments, name);

    return value ? value->text : NULL;
}

bool argument_true(const struct tool_call *call, const char *name)
{
    const struct json *value = given(call->arguments, name);

    return value && value->boolean;
}

int argument_timeout(const struct tool_call *call, int64_t *timeout)
{
    enum { YEAR_SECONDS = 365 * 24 * 3600 };
    const char *text = argument_text(call, "timeout");
    double seconds = text ? strtod(text, NULL) : 0;

    if (text && (seconds < 0.001 || seconds > YEAR_SECONDS))
        return error_new("timeout must be from 0.001 seconds to a year, not %.32s", text);
    *timeout = (int64_t)(seconds * 1000) * MILLISECOND;
    return 0;
}

int argument_deadline(const struct tool_call *call, int64_t *timeout)
{
    if (argument_timeout(call, timeout) < 0)
        return -1;
    if (settings.longest_call && *timeout > settings.longest_call)
        return error_new("timeout is in seconds, and the policy allows a call exec-timeout=%s: ask "
                         "for less, or use run with background",
                         duration_format((uint64_t)settings.longest_call));
    *timeout = *timeout ?: settings.usual_call;
    return 0;
}

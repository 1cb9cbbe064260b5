#include "agent/mcp/protocol.h"

#include <string.h>

#include "agent/mcp/describe.h"
#include "base/arena.h"
#include "base/text.h"

enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    METHOD_NOT_FOUND = -32601,
    INVALID_PARAMS = -32602,
    UNSUPPORTED_VERSION = -32022,
};

/* Newest first. */
static const char *const revisions[] = {"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26",
                                        "2024-11-05"};
enum { STATELESS_REVISIONS = 1 };

static string_list revisions_from(size_t first)
{
    return (string_list){(const char **)revisions + first, ARRAY_SIZE(revisions) - first, 0};
}

static const char *string_at(const struct json *object, const char *key)
{
    const struct json *member = json_get(object, key);

    return member && member->kind == JSON_STRING ? member->text : NULL;
}

/* Ids and progress tokens are strings or numbers. */
static struct json *as_id(const struct json *value)
{
    bool valid = value && (value->kind == JSON_STRING || value->kind == JSON_NUMBER) &&
                 strlen(value->text) <= ID_LIMIT;

    return valid ? arena_copy(value, sizeof(*value)) : NULL;
}

static const char *envelope(const char *key, struct json *value, const char *body_key,
                            struct json *body)
{
    struct json *message = json_new(JSON_OBJECT);

    json_set(message, "jsonrpc", json_string("2.0"));
    json_set(message, key, value ?: json_new(JSON_NULL));
    json_set(message, body_key, body);
    return json_format(message, false);
}

static struct message answered(const char *line)
{
    return (struct message){MESSAGE_ANSWERED, .answer = line};
}

static struct message failure(struct json *id, int code, const char *text, struct json *data)
{
    struct json *error = json_new(JSON_OBJECT);

    json_set(error, "code", json_int(code));
    json_set(error, "message", json_string(text));
    if (data)
        json_set(error, "data", data);
    return answered(envelope("id", id, "error", error));
}

static struct json *server_info(void)
{
    struct json *info = json_new(JSON_OBJECT);

    json_set(info, "name", json_string("agentsbx"));
    json_set(info, "version", json_string(AGENTSBX_VERSION));
    return info;
}

const char *protocol_result(const struct message *request, struct json *result)
{
    if (request->stateless) {
        json_set(result, "resultType", json_string("complete"));
        json_set(json_set(result, "_meta", json_new(JSON_OBJECT)),
                 "io.modelcontextprotocol/serverInfo", server_info());
    }
    return envelope("id", request->id, "result", result);
}

const char *protocol_progress(struct json *token, int64_t seconds)
{
    struct json *params = json_new(JSON_OBJECT);

    json_set(params, "progressToken", token);
    json_set(params, "progress", json_int(seconds));
    json_set(params, "message", json_string(arena_printf("running for %d s", (int)seconds)));
    return envelope("method", json_string("notifications/progress"), "params", params);
}

static struct json *introduction(void)
{
    struct json *result = json_new(JSON_OBJECT);

    json_set(json_set(result, "capabilities", json_new(JSON_OBJECT)), "tools",
             json_new(JSON_OBJECT));
    json_set(result, "instructions", json_string(describe_sandbox()));
    return result;
}

/* The next server may have other flags, so nothing is to be kept for it. */
static struct json *uncached(const struct message *request, struct json *result)
{
    if (request->stateless) {
        json_set(result, "ttlMs", json_int(0));
        json_set(result, "cacheScope", json_string("private"));
    }
    return result;
}

static struct message initialize(struct message request, const struct json *params)
{
    string_list known = revisions_from(STATELESS_REVISIONS);
    const char *wanted = string_at(params, "protocolVersion");
    struct json *result = introduction();

    json_set(result, "protocolVersion",
             json_string(wanted && text_listed(known, wanted) ? wanted : known.items[0]));
    json_set(result, "serverInfo", server_info());
    return answered(protocol_result(&request, result));
}

static struct message discover(struct message request, const struct json *params)
{
    struct json *result = introduction();

    (void)params;
    request.stateless = true;
    json_set(result, "supportedVersions", json_strings(revisions_from(0)));
    return answered(protocol_result(&request, uncached(&request, result)));
}

static struct message ping(struct message request, const struct json *params)
{
    (void)params;
    return answered(protocol_result(&request, json_new(JSON_OBJECT)));
}

static struct message list_tools(struct message request, const struct json *params)
{
    struct json *result = json_new(JSON_OBJECT);

    (void)params;
    json_set(result, "tools", tools_list());
    return answered(protocol_result(&request, uncached(&request, result)));
}

static struct message call_tool(struct message request, const struct json *params)
{
    const char *name = string_at(params, "name");

    request.tool = tools_find(name);
    request.arguments = json_get(params, "arguments");
    if (!request.tool)
        return failure(request.id, INVALID_PARAMS,
                       arena_printf("unknown tool \"%.64s\": see tools/list", name ?: ""), NULL);
    /* As a result, since clients show the model no protocol error. */
    if (tool_check(request.tool, request.arguments) < 0)
        return answered(protocol_result(&request, result_of_error(error_message())));
    request.kind = MESSAGE_CALL;
    return request;
}

static const struct method {
    const char *name;
    struct message (*answer)(struct message request, const struct json *params);
} methods[] = {
    {"initialize", initialize}, {"server/discover", discover}, {"ping", ping},
    {"tools/list", list_tools}, {"tools/call", call_tool},
};

static struct message read_request(struct json *id, const char *name, const struct json *params)
{
    const struct json *meta = json_get(params, "_meta");
    const char *version = string_at(meta, "io.modelcontextprotocol/protocolVersion");
    struct message request = {.id = id, .progress_token = as_id(json_get(meta, "progressToken"))};

    if (version && !text_listed(revisions_from(0), version)) {
        struct json *data = json_new(JSON_OBJECT);

        json_set(data, "supported", json_strings(revisions_from(0)));
        json_set(data, "requested", json_string(arena_printf("%.64s", version)));
        return failure(id, UNSUPPORTED_VERSION, "Unsupported protocol version", data);
    }
    request.stateless = version && !text_listed(revisions_from(STATELESS_REVISIONS), version);
    FOR_EACH_IN_ARRAY(method, methods)
        if (text_equal(method->name, name))
            return method->answer(request, params);
    return failure(id, METHOD_NOT_FOUND, arena_printf("unknown method \"%.64s\"", name), NULL);
}

static struct message unreadable(const struct line *line)
{
    struct id_scanner scanner = line->scanner;
    const char *why = line->text ? arena_strdup(error_message())
                                 : arena_printf("the request is over the limit of %d MiB: send "
                                                "less at a time",
                                                REQUEST_LIMIT >> 20);

    if (line->text)
        id_scan(&scanner, line->text, line->size);

    const char *id = id_found(&scanner);
    return failure(id ? as_id(json_parse(id, strlen(id), false)) : NULL,
                   line->text ? PARSE_ERROR : INVALID_REQUEST, why, NULL);
}

struct message protocol_read(const struct line *line)
{
    if (line->text && (line->size == 0 || (line->size == 1 && *line->text == '\r')))
        return (struct message){.kind = MESSAGE_IGNORED};

    const struct json *message = line->text ? json_parse(line->text, line->size, false) : NULL;
    if (!message)
        return unreadable(line);

    const char *method = string_at(message, "method");
    const struct json *params = json_get(message, "params"), *id = json_get(message, "id");
    /* A response: answering one could start a loop. */
    if (!method && (json_get(message, "result") || json_get(message, "error")))
        return (struct message){.kind = MESSAGE_IGNORED};
    if (!method || !text_equal(string_at(message, "jsonrpc"), "2.0") || (id && !as_id(id)))
        return failure(as_id(id), INVALID_REQUEST,
                       "a request is one object with \"jsonrpc\": \"2.0\", a method, and an id "
                       "that is a short string or a number",
                       NULL);
    if (id)
        return read_request(as_id(id), method, params);

    struct json *cancelled = as_id(json_get(params, "requestId"));
    if (cancelled && text_equal(method, "notifications/cancelled"))
        return (struct message){MESSAGE_CANCEL, .id = cancelled};
    return (struct message){.kind = MESSAGE_IGNORED};
}

#include "agent/serve/order.h"

#include <string.h>

#include "agent/call.h"
#include "agent/invocation.h"
#include "agent/serve/settings.h"
#include "base/arena.h"
#include "base/text.h"
#include "policy/units.h"

#define E2B_HOME "/home/user"

struct auto_resume {
    bool enabled;
};

struct network {
    string_list allow_out, deny_out;
};

struct body {
    const char *template;
    optional_int timeout;
    string_map env, metadata;
    bool auto_pause;
    optional_bool auto_pause_memory, internet;
    struct auto_resume auto_resume;
    struct network network;
};

#define THIS struct auto_resume
static const struct schema auto_resume_schema = STRUCT(FIELD("enabled", enabled, &schema_bool));
#undef THIS

#define THIS struct network
static const struct schema network_schema = STRUCT(FIELD("allowOut", allow_out, &schema_strings),
                                                   FIELD("denyOut", deny_out, &schema_strings));
#undef THIS

#define THIS struct body
static const struct schema body_schema = STRUCT(
    FIELD("templateID", template, &schema_string),
    FIELD("timeout", timeout, AN_OPTIONAL(AN_INTEGER(int64_t, 0, INT32_MAX))),
    FIELD("envVars", env, &schema_string_map), FIELD("metadata", metadata, &schema_string_map),
    FIELD("autoPause", auto_pause, &schema_bool),
    FIELD("autoPauseMemory", auto_pause_memory, &schema_optional_bool),
    FIELD("autoResume", auto_resume, &auto_resume_schema),
    FIELD("allow_internet_access", internet, &schema_optional_bool),
    FIELD("network", network, &network_schema));
static const struct schema network_change_schema =
    STRUCT(FIELD("allowOut", network.allow_out, &schema_strings),
           FIELD("denyOut", network.deny_out, &schema_strings),
           FIELD("allow_internet_access", internet, &schema_optional_bool));
#undef THIS

static int refuse_members(const struct json *object, string_list names)
{
    FOR_EACH(name, names) {
        const struct json *member = json_get(object, *name);

        if (member && (member->children.count || member->text))
            return error_new("agentsbx does not implement \"%s\": leave it out", *name);
    }
    return 0;
}

static int read_variables(string_map variables, string_list *env)
{
    FOR_EACH(pair, variables) {
        if (!*pair->key || strchr(pair->key, '='))
            return error_new("envVars: \"%.64s\" is not the name of a variable", pair->key);
        if (text_after(pair->key, "AGENTSBX_"))
            return error_new("envVars: %.64s would change the policy: leave it out", pair->key);
        LIST_APPEND(*env, arena_printf("%s=%s", pair->key, pair->value));
    }
    return 0;
}

/* A policy lists what is allowed, so it cannot leave out one address of an open network. */
static int read_network(const struct body *body, struct order *order)
{
    const struct network *network = &body->network;
    bool closed = (body->internet.set && !body->internet.value) ||
                  text_listed(network->deny_out, "0.0.0.0/0");

    order->own_network = closed || network->allow_out.count;
    order->allowed = network->allow_out;
    if (network->deny_out.count && !order->own_network && serve_settings.has_network)
        return error_new("denyOut can only be all traffic here: list what it needs in allowOut");
    FOR_EACH(entry, order->allowed)
        if (!**entry || strpbrk(*entry, ", \t\r\n\""))
            return error_new("allowOut: \"%.64s\" is not one name, address or range", *entry);
    return 0;
}

int order_parse(const struct json *json, struct order *order)
{
    struct json *network = json_get(json, "network");
    struct body body = {0};

    if (schema_decode(&body_schema, json, &body) < 0 ||
        refuse_members(json, WORDS("mcp", "iam", "volumeMounts")) < 0 ||
        refuse_members(network, WORDS("rules", "egressProxy")) < 0)
        return -1;
    *order = (struct order){
        .lease = {.template = text_empty(body.template) ? "base" : body.template,
                  .metadata = body.metadata,
                  .pause_at_end = body.auto_pause,
                  .pause_drops_memory = body.auto_pause_memory.set && !body.auto_pause_memory.value,
                  .auto_resume = body.auto_resume.enabled,
                  .internet = body.internet,
                  .network = network && network->kind == JSON_OBJECT ? network : NULL},
        .timeout = body.timeout,
    };
    return read_variables(body.env, &order->lease.env) < 0 ? -1 : read_network(&body, order);
}

int order_parse_network(struct json *json, struct order *order)
{
    struct body body = {0};

    *order = (struct order){0};
    if (schema_decode(&network_change_schema, json, &body) < 0 ||
        refuse_members(json, WORDS("rules", "egressProxy")) < 0)
        return -1;
    order->lease.internet = body.internet;
    order->lease.network = json_new(JSON_OBJECT);
    if (body.network.allow_out.count)
        json_set(order->lease.network, "allowOut", json_strings(body.network.allow_out));
    if (body.network.deny_out.count)
        json_set(order->lease.network, "denyOut", json_strings(body.network.deny_out));
    return read_network(&body, order);
}

static const char *allow_of(const struct order *order)
{
    return order->allowed.count ? text_join(order->allowed, ",") : "none";
}

string_list order_network_settings(const struct order *order)
{
    bool own = order->own_network;

    return words_join(
        WORDS(arena_printf("--set=allow=%s", own ? allow_of(order) : serve_settings.allow)),
        WORDS(arena_printf("--set=allow-private=%s", own ? "none" : serve_settings.allow_private)));
}

bool order_names_template(const char *name)
{
    return string_map_get(serve_settings.templates, name) ||
           text_listed(WORDS("base", "code-interpreter-v1"), name);
}

static string_list with_image(string_list flags, const char *image)
{
    string_list changed = {0};

    FOR_EACH(flag, flags)
        if (!text_after(*flag, "--image=") && !text_after(*flag, "--rootfs="))
            LIST_APPEND(changed, *flag);
    LIST_APPEND(changed, arena_printf("--image=%s", image));
    return changed;
}

string_list order_try_flags(const struct order *order)
{
    const char *image = string_map_get(serve_settings.templates, order->lease.template);
    string_list operators = image ? with_image(invocation.try_flags, image) : invocation.try_flags;
    string_list flags = {0};

    /* Of two values of a variable the last wins, so the operator's flags come after these. */
    if (serve_settings.private_root)
        LIST_APPEND(flags, "--env=AGENTSBX_ROOT=ephemeral");
    if (!serve_settings.read_only_root && !flag_value(operators, "image") &&
        !flag_value(operators, "rootfs")) {
        LIST_APPEND(flags, "--env=HOME=" E2B_HOME);
        if (!flag_value(operators, "cwd") && !flag_value(operators, "workspace"))
            LIST_APPEND(flags, "--cwd=" E2B_HOME);
    }
    /* It may lie in the workspace. The default one is in a store, which no bind shows. */
    if (flag_value(invocation.flags, "key-file"))
        LIST_APPEND(flags, arena_printf("--hide=%s", serve_settings.key_file));
    flags = words_join(flags, operators);

    /* A client may extend its timeout, so the runtime's own is the ceiling. */
    LIST_APPEND(flags, arena_printf("--env=AGENTSBX_TIMEOUT=%s",
                                    serve_settings.lifetime == NO_TIME_LIMIT
                                        ? "none"
                                        : duration_format((uint64_t)serve_settings.lifetime)));
    if (order->own_network) {
        LIST_APPEND(flags, "--env=AGENTSBX_NETWORK=isolated");
        LIST_APPEND(flags, arena_printf("--env=AGENTSBX_ALLOW=%s", allow_of(order)));
        LIST_APPEND(flags, "--env=AGENTSBX_ALLOW_PRIVATE=none");
    }
    return flags;
}

/* Docker has one file and no drop-ins, so our runtimes are merged into it. */
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "install/engine.h"
#include "oci/json.h"

/* The member of that name, which is made if missing. NULL if it is something other than an object.
 */
static struct json *object_in(struct json *parent, const char *key)
{
    struct json *member = json_get(parent, key);

    if (!member || member->kind == JSON_NULL)
        return json_set(parent, key, json_new(JSON_OBJECT));
    if (member->kind == JSON_OBJECT)
        return member;
    error_new("\"%s\" is %s: make it an object", key, json_kind_name(member->kind));
    return NULL;
}

/* Flags that the operator gave a runtime of ours stay as they are. */
static int add_runtimes(const struct registry *registry, struct json *config)
{
    struct json *runtimes = object_in(config, "runtimes");

    if (!runtimes)
        return -1;
    FOR_EACH(runtime, registry->runtimes) {
        struct json *entry = object_in(runtimes, runtime->name);

        if (!entry)
            return -1;
        json_set(entry, "path", json_string(registry->binary));
        if (runtime->profile && !json_get(entry, "runtimeArgs")) {
            struct json *flags = json_set(entry, "runtimeArgs", json_new(JSON_ARRAY));

            json_append(flags, json_string("--profile"));
            json_append(flags, json_string(runtime->profile));
        }
    }
    return 0;
}

static struct json *parse_config(const char *text)
{
    /* dockerd accepts an empty file. */
    if (!text || text_empty(text_trim(text)))
        return json_new(JSON_OBJECT);
    struct json *config = json_parse(text, strlen(text), false);
    if (config && config->kind != JSON_OBJECT) {
        error_new("it holds %s: make it an object", json_kind_name(config->kind));
        return NULL;
    }
    return config;
}

static int plan(const struct registry *registry, struct change *change)
{
    struct json *ours = json_new(JSON_OBJECT), *config = parse_config(change->before);

    if (!config)
        return error_wrap("%s", change->path);
    const char *untouched = json_format(config, true);
    if (add_runtimes(registry, config) < 0 || add_runtimes(registry, ours) < 0)
        return error_wrap("%s", change->path);
    const char *merged = json_format(config, true);
    change->after = text_equal(merged, untouched) ? change->before : merged;
    change->fragment = json_format(ours, true);
    return 0;
}

const struct engine engine_docker = {
    .name = "docker",
    .program = "dockerd",
    .file = "docker/daemon.json",
    .reload = "reload docker",
    .first_run = "docker run --rm --runtime=agentsbx busybox echo hello",
    .runs_rootless = true,
    .plan = plan,
};

#include "agent/mcp/settings.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "agent/call.h"
#include "agent/invocation.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"
#include "policy/request.h"
#include "policy/units.h"

/* The JavaScript clients give up after 60 s, and an interrupted cell needs a moment to stop. */
#define USUAL_CALL (50 * SECOND)

struct settings settings;

const char *settings_key(const char *key)
{
    const struct json *value = json_get(json_get(settings.policy, key), "value");

    return value && !text_equal(value->text, "none") ? value->text : NULL;
}

bool settings_have_network(void)
{
    return settings_key("allow") || text_equal(settings_key("network"), "engine");
}

/* `try` passes on the caller's requests, of which `explain` knows nothing. */
static void add_requests(void)
{
    string_list flags = flag_values(invocation.try_flags, "env");

    FOR_EACH(key, settings.policy->children) {
        char *name = arena_printf(REQUEST_VARIABLE "%s", (*key)->key);

        for (char *letter = name; *letter; letter++)
            *letter = (char)(*letter == '-' ? '_' : toupper((unsigned char)*letter));

        const char *value = env_get(flags, name) ?: getenv(name);
        if (value)
            json_set(*key, "value", json_string(value));
    }
}

static int read_policy(void)
{
    const struct json *explained = call_json(WORDS("explain", "--format=json"));
    uint64_t longest = 0;

    if (!explained)
        return -1;
    if (text_equal(json_get(explained, "level")->text, "off"))
        return error_new("mcp needs a policy: use any --profile but off");
    settings.policy = json_get(explained, "keys");
    add_requests();
    if (settings_key("exec-timeout") && !duration_parse(settings_key("exec-timeout"), &longest))
        return error_new("exec-timeout is \"%s\": write a time such as 10m",
                         settings_key("exec-timeout"));
    settings.longest_call = (int64_t)longest;
    settings.usual_call = longest && longest < USUAL_CALL ? (int64_t)longest : USUAL_CALL;
    return 0;
}

int settings_read(void)
{
    const char *name = flag_value(invocation.flags, "name");
    const char *workspace = flag_value(invocation.try_flags, "workspace");
    bool in_place = flag_value(invocation.flags, "in-place");
    char real[PATH_MAX];

    if (in_place && !workspace)
        return error_new("--in-place needs a workspace: add --workspace DIR");
    if (workspace && !realpath(workspace, real))
        return error_errno("--workspace %s", workspace);
    settings.id = name ?: arena_printf("mcp-%08x", arc4random());
    settings.named = name;
    settings.draft = workspace && !in_place;
    settings.image = flag_value(invocation.try_flags, "image");
    if (workspace)
        settings.workspace = settings.image || flag_value(invocation.try_flags, "rootfs")
                                 ? "/workspace"
                                 : arena_strdup(real);
    if (read_policy() < 0)
        return -1;
    settings.try_flags = words_join(invocation.try_flags, (string_list){0});
    if (settings.draft)
        LIST_APPEND(settings.try_flags, "--draft");
    /* Snapshots need a draft or a layer. */
    if (!settings.draft && text_equal(settings_key("root"), "engine"))
        LIST_APPEND(settings.try_flags, "--env=" REQUEST_VARIABLE "ROOT=ephemeral");
    return 0;
}

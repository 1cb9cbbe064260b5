#include "agent/serve/settings.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/call.h"
#include "agent/invocation.h"
#include "agent/serve/key.h"
#include "base/arena.h"
#include "base/data_folder.h"
#include "base/fd.h"
#include "base/text.h"
#include "policy/units.h"

#define STORE "e2b"

enum { DEFAULT_MAX_SANDBOXES = 256, MOST_SANDBOXES = 100000 };

struct serve_settings serve_settings;

static int read_templates(void)
{
    string_list given = flag_values(invocation.flags, "template");

    FOR_EACH(text, given) {
        char *reference = arena_strdup(*text);
        const char *name = strsep(&reference, "=");

        if (!*name || text_empty(reference))
            return error_new("--template %s: write NAME=IMAGE, such as python=python:3-slim",
                             *text);
        if (string_map_get(serve_settings.templates, name))
            return error_new("--template %s is given twice: keep one", name);
        LIST_APPEND(serve_settings.templates, (struct pair){name, reference});
    }
    return 0;
}

static const char *term(const struct json *keys, const char *key, const char *member)
{
    const struct json *text = json_get(json_get(keys, key), member);

    return text && text->text ? text->text : "none";
}

static uint64_t number(bool (*parse)(const char *, uint64_t *), const char *text, uint64_t none)
{
    char *lower = text_trim(text);
    uint64_t value;

    for (char *letter = lower; *letter; letter++)
        if (*letter >= 'A' && *letter <= 'Z')
            *letter += 'a' - 'A';
    return parse(lower, &value) ? value : none;
}

/* A request among the operator's own flags or variables. */
static const char *operator_request(const char *variable)
{
    return env_get(flag_values(invocation.try_flags, "env"), variable) ?: getenv(variable);
}

static int read_policy(void)
{
    const struct json *explained = call_json(WORDS("explain", "--format=json"));
    const struct json *keys = json_get(explained, "keys"), *level = json_get(explained, "level");
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t processors = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) * 1000;

    if (!explained)
        return -1;
    if (!level || text_equal(level->text, "off"))
        return error_new("`serve` needs a policy, and the level is off: use --profile standard");
    serve_settings.lifetime = (int64_t)number(
        duration_parse, operator_request("AGENTSBX_TIMEOUT") ?: term(keys, "timeout", "ceiling"),
        NO_TIME_LIMIT);
    serve_settings.command_time = (int64_t)number(duration_parse,
                                                  operator_request("AGENTSBX_EXEC_TIMEOUT")
                                                      ?: term(keys, "exec-timeout", "ceiling"),
                                                  NO_TIME_LIMIT);
    serve_settings.private_root = text_equal(term(keys, "root", "value"), "engine");
    serve_settings.read_only_root = text_equal(term(keys, "root", "value"), "readonly");
    serve_settings.engine_network = text_equal(term(keys, "network", "value"), "engine") ||
                                    operator_request("AGENTSBX_NETWORK");
    serve_settings.allow = operator_request("AGENTSBX_ALLOW") ?: term(keys, "allow", "value");
    serve_settings.allow_private =
        operator_request("AGENTSBX_ALLOW_PRIVATE") ?: term(keys, "allow-private", "value");
    serve_settings.has_network = serve_settings.engine_network ||
                                 !text_equal(serve_settings.allow, "none") ||
                                 !text_equal(serve_settings.allow_private, "none");
    serve_settings.cpus =
        (int64_t)(number(fraction_parse, term(keys, "cpus", "value"), processors) + 999) / 1000;
    serve_settings.memory_mib =
        (int64_t)(number(size_parse, term(keys, "memory", "value"), installed) / MIB);
    serve_settings.disk_mib = (int64_t)(number(size_parse, term(keys, "disk", "value"), 0) / MIB);
    return 0;
}

static int find_store(void)
{
    const char *given = flag_value(invocation.flags, "key-file");
    OWNED_FD int folder = data_folder_open(STORE);
    char real[PATH_MAX];

    if (folder < 0)
        return -1;
    given = given ?: data_folder_path(STORE "/key");
    if (key_file_prepare(given) < 0)
        return -1;
    if (!realpath(given, real))
        return error_errno("--key-file %s", given);
    /* A mounted secret is a link whose target changes, so the path is kept as it was given. */
    serve_settings.key_file = given;
    serve_settings.store = data_folder_path(
        arena_printf(STORE "/%016" PRIx64, text_hash(*given == '/' ? given : real)));
    return 0;
}

int serve_settings_read(void)
{
    const char *most = flag_value(invocation.flags, "max-sandboxes");

    serve_settings.max_sandboxes = DEFAULT_MAX_SANDBOXES;
    if (most && text_to_int(most, 1, MOST_SANDBOXES, &serve_settings.max_sandboxes) < 0)
        return error_wrap("--max-sandboxes");
    return read_templates() < 0 || read_policy() < 0 ? -1 : find_store();
}

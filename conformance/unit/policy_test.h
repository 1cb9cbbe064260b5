/* What the policy's unit tests share: a config much as Docker sends it, and ways to vary it. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "policy/keys.h"
#include "policy/plan.h"
#include "policy/units.h"
#include "test.h"

static inline struct json *parsed(const char *text)
{
    struct json *value = json_parse(quoted(text), strlen(text), false);

    if (!value)
        fail_msg("%s: %s", text, error_message());
    return value;
}

/* Lists of words are separated by spaces. */
struct inputs {
    const char *file, *profile, *set; /* the operator's */
    const char *env, *annotations;    /* NAME=VALUE */
    const char *config;               /* JSON, laid over the base config */
};

struct sandbox {
    struct oci_config config;
    struct host_facts facts;
    struct policy policy;
    struct plan plan;
};

static inline struct oci_config config_for(struct inputs inputs)
{
    static const char base[] =
        "{'ociVersion': '1.2.0', 'root': {'path': '/var/lib/engine/merged'},"
        " 'process': {'args': ['sh'], 'cwd': '/', 'env': ['PATH=/bin'], 'capabilities': {"
        "   'bounding': ['CAP_CHOWN', 'CAP_NET_RAW', 'CAP_MKNOD'],"
        "   'effective': ['CAP_CHOWN', 'CAP_NET_RAW'], 'permitted': ['CAP_CHOWN', 'CAP_NET_RAW']}},"
        " 'linux': {'namespaces': [{'type': 'pid'}, {'type': 'mount'}, {'type': 'network'}]}}";
    struct oci_config config = {0};
    string_list env = text_split(inputs.env ?: "", " ");
    string_list annotations = text_split(inputs.annotations ?: "", " ");

    assert_ok(schema_decode(&oci_config_schema, parsed(base), &config));
    if (inputs.config) {
        struct json *changes = parsed(inputs.config), *whole = parsed(base);

        FOR_EACH(section, changes->children) {
            struct json *old = json_get(whole, (*section)->key);

            if (!old)
                json_set(whole, (*section)->key, *section);
            else
                FOR_EACH(member, (*section)->children)
                    json_set(old, (*member)->key, *member);
        }
        config = (struct oci_config){0};
        assert_ok(schema_decode(&oci_config_schema, whole, &config));
    }
    FOR_EACH(variable, env)
        LIST_APPEND(config.process->env, *variable);
    FOR_EACH(annotation, annotations) {
        char *value = arena_strdup(*annotation), *key = strsep(&value, "=");

        LIST_APPEND(config.annotations, (struct pair){key, value});
    }
    return config;
}

/* A host with every controller, and never its own policy file. */
static inline int resolve(struct inputs inputs, struct sandbox *sandbox)
{
    OWNED_FD int file = memfd_create("policy", MFD_CLOEXEC);
    const char *text = quoted(inputs.file ?: "{}");
    struct policy_sources sources = {.file = fd_path(file, NULL),
                                     .profile = inputs.profile,
                                     .settings = text_split(inputs.set ?: "", " ")};

    assert_ok(fd_write_all(file, text, strlen(text)));
    *sandbox = (struct sandbox){.config = config_for(inputs),
                                .facts = {.memory_controller = true,
                                          .cpu_controller = true,
                                          .pids_controller = true,
                                          .open_files_limit = 1 << 20}};
    return policy_resolve(&sources, &sandbox->config, &sandbox->policy);
}

static inline int apply(struct sandbox *sandbox)
{
    return policy_apply(&sandbox->policy, &sandbox->facts, &sandbox->config, &sandbox->plan);
}

static inline struct sandbox *resolved(struct inputs inputs)
{
    struct sandbox *sandbox = arena_alloc(sizeof(*sandbox));

    assert_ok(resolve(inputs, sandbox));
    return sandbox;
}

static inline struct sandbox *applied(struct inputs inputs)
{
    struct sandbox *sandbox = resolved(inputs);

    assert_ok(apply(sandbox));
    return sandbox;
}

#define RESOLVE(...) resolve((struct inputs){__VA_ARGS__}, &(struct sandbox){0})
#define RESOLVED(...) resolved((struct inputs){__VA_ARGS__})
#define APPLY(...) apply(RESOLVED(__VA_ARGS__))
#define APPLIED(...) applied((struct inputs){__VA_ARGS__})

/* `expected` is a list of KEY=VALUE. */
static inline void assert_policy(const struct policy *policy, const char *expected)
{
    string_list pairs = text_split(expected, " ");

    FOR_EACH(pair, pairs) {
        const char *key = arena_copy(*pair, strcspn(*pair, "="));

        assert_string_equal(arena_printf("%s=%s", key, policy_value(policy, key)), *pair);
    }
}

#define assert_resolves(expected, ...) assert_policy(&RESOLVED(__VA_ARGS__)->policy, expected)

static inline void assert_encodes(const struct schema *schema, const void *value,
                                  const char *expected)
{
    assert_string_equal(json_format(schema_encode(schema, value), false),
                        json_format(parsed(expected), false));
}

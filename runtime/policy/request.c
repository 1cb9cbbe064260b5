#include "policy/request.h"

#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "policy/message.h"

/* Each key by both channels, twice over. */
enum { REQUEST_LIMIT = 4 * (POLICY_KEY_COUNT + 1) };

static int parse(const char *name, const char *text, string_map patterns, struct request *request)
{
    uint32_t level;

    if (text_equal(name, "level")) {
        if (level_parse(text, &level) < 0)
            return -1;
        request->value.number = level;
        request->canonical = (struct pair){"level", word_name(policy_levels, level)};
        return 0;
    }
    request->key = key_find(name);
    if (!request->key)
        return -1;
    if (key_is_operators(request->key))
        return error_new("%s is the operator's alone: set it in the policy file", name);
    if (key_parse(request->key, text, patterns, &request->value) < 0)
        return -1;
    request->canonical = (struct pair){name, key_format(request->key, request->value)};
    return 0;
}

static int add(request_list *requests, const char *source, struct pair asked, string_map patterns)
{
    struct request request = {.source = source};

    if (requests->count == REQUEST_LIMIT)
        return error_new("%s: more than %d requests: ask once for each key", source, REQUEST_LIMIT);
    if (parse(asked.key, asked.value, patterns, &request) < 0)
        return error_wrap("%s", source);
    LIST_APPEND(*requests, request);
    return 0;
}

static int add_variable(request_list *requests, const char *variable, string_map patterns)
{
    char *text = arena_strdup(variable), *name = strsep(&text, "=");
    char *key = folded(name + strlen(REQUEST_VARIABLE));

    for (char *at = key; (at = strchr(at, '_'));)
        *at = '-';
    return add(requests, arena_printf("variable %.64s", name), (struct pair){key, text ?: ""},
               patterns);
}

int requests_read(string_map annotations, string_list env, string_map patterns,
                  request_list *requests)
{
    *requests = (request_list){0};
    FOR_EACH(annotation, annotations) {
        const char *name = text_after(annotation->key, REQUEST_ANNOTATION);

        if (name && add(requests, arena_printf("annotation %.64s", annotation->key),
                        (struct pair){name, annotation->value ?: ""}, patterns) < 0)
            return -1;
    }
    FOR_EACH(variable, env)
        if (text_after(*variable, REQUEST_VARIABLE) &&
            add_variable(requests, *variable, patterns) < 0)
            return -1;
    return 0;
}

string_list requests_remove(string_list env)
{
    string_list kept = {0};

    FOR_EACH(variable, env)
        if (!text_after(*variable, REQUEST_VARIABLE))
            LIST_APPEND(kept, *variable);
    return kept;
}

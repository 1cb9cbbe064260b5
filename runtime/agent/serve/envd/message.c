#include "agent/serve/envd/message.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

int message_member(const struct json *object, const char *key, enum json_kind kind,
                   const struct json **value)
{
    const struct json *member = json_get(object, key);

    if (!member || member->kind == JSON_NULL)
        return 0;
    if (member->kind != kind)
        return error_as(EINVAL, "%s must be %s, not %s", key, json_kind_name(kind),
                        json_kind_name(member->kind));
    *value = member;
    return 0;
}

int message_text(const struct json *object, const char *key, const char **text)
{
    const struct json *member = NULL;

    if (message_member(object, key, JSON_STRING, &member) < 0)
        return -1;
    *text = member ? member->text : *text;
    return 0;
}

int message_required(const struct json *object, const char *key, const char **text)
{
    *text = NULL;
    if (message_text(object, key, text) < 0)
        return -1;
    return text_empty(*text) ? error_as(EINVAL, "%s is missing or empty", key) : 0;
}

int message_bool(const struct json *object, const char *key, bool *value)
{
    const struct json *member = NULL;

    if (message_member(object, key, JSON_BOOL, &member) < 0)
        return -1;
    *value = member ? member->boolean : *value;
    return 0;
}

int message_uint(const struct json *object, const char *key, uint64_t max, uint64_t *value)
{
    const struct json *member = NULL;

    if (message_member(object, key, JSON_NUMBER, &member) < 0)
        return -1;
    if (member && text_to_uint(member->text, max, value) < 0)
        return error_as(EINVAL, "%s must be a whole number from 0 to %" PRIu64, key, max);
    return 0;
}

int message_texts(const struct json *object, const char *key, string_list *texts)
{
    const struct json *array = &(struct json){0};

    if (message_member(object, key, JSON_ARRAY, &array) < 0)
        return -1;
    FOR_EACH(item, array->children) {
        if ((*item)->kind != JSON_STRING)
            return error_as(EINVAL, "each of %s must be a string", key);
        LIST_APPEND(*texts, (*item)->text);
    }
    return 0;
}

int message_variables(const struct json *object, const char *key, string_list *env)
{
    enum { VARIABLE_LIMIT = 2048 };
    const struct json *map = &(struct json){0};

    if (message_member(object, key, JSON_OBJECT, &map) < 0)
        return -1;
    if (map->children.count > VARIABLE_LIMIT)
        return error_as(EINVAL, "%s has more than %d variables", key, VARIABLE_LIMIT);
    FOR_EACH(item, map->children) {
        const char *name = (*item)->key;

        if (!*name || strchr(name, '='))
            return error_as(EINVAL, "%s: \"%s\" is not a variable's name", key,
                            text_printable(name));
        if ((*item)->kind != JSON_STRING)
            return error_as(EINVAL, "%s: the value of %s must be a string", key,
                            text_printable(name));
        *env = env_with(*env, name, (*item)->text);
    }
    return 0;
}

struct json *message_with(const char *key, struct json *value)
{
    struct json *object = json_new(JSON_OBJECT);

    json_set(object, key, value);
    return object;
}

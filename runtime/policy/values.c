/* How each kind of key is read and written. */
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "policy/allow.h"
#include "policy/credentials.h"
#include "policy/ingress.h"
#include "policy/keys.h"
#include "policy/message.h"
#include "policy/units.h"
#include "policy/upstream.h"

enum { TEXT_LIMIT = 80 * 1024 };

static const struct {
    const char *noun;
    bool (*parse)(const char *text, uint64_t *number);
    const char *(*format)(uint64_t number);
} units[] = {
    [KIND_COUNT] = {"a whole number", count_parse, count_format},
    [KIND_SIZE] = {"a size", size_parse, size_format},
    [KIND_TIME] = {"a time", duration_parse, duration_format},
    [KIND_FRACTION] = {"a number", fraction_parse, fraction_format},
};

const char *key_range(const struct key *key)
{
    switch (key->kind) {
    case KIND_WORD:
        return either_of(word_names(key->words));
    case KIND_DESTINATIONS:
        return key->names_only ? "a list of names, or none"
                               : "a list of names, addresses and ranges, or none";
    case KIND_PORTS:
        return "a list of [ADDRESS:][HOSTPORT:]PORT with ports from 1 to 65535, or none";
    case KIND_CREDENTIALS:
        return "a list of NAME@HOST[:PORT], or none";
    case KIND_PATTERNS:
        return "a list of secrets, tokens, pii and named patterns, or none";
    case KIND_PROGRAM:
        return "an absolute path, or none";
    case KIND_PROXY:
        return "http://HOST:PORT with options, or none";
    default:
        return arena_printf("%s from %s to %s, or none", units[key->kind].noun,
                            units[key->kind].format(key->min), units[key->kind].format(key->max));
    }
}

static int refuse_value(const struct key *key, const char *text)
{
    return error_new("%s cannot be \"%.80s\": use %s", key->name, text, key_range(key));
}

static bool parse_number(const struct key *key, const char *text, uint64_t *number)
{
    if (key->kind == KIND_WORD) {
        const struct word *word = word_by_name(key->words, text);

        *number = word ? word->value : 0;
        return word;
    }
    if (text_equal(text, "none")) {
        *number = key->none_is_zero ? 0 : POLICY_NONE;
        return true;
    }
    return units[key->kind].parse(text, number) && *number >= key->min && *number <= key->max;
}

/* These give an entry's canonical spelling, or NULL. */

static const char *parse_destination(const struct key *key, const char *entry)
{
    struct allow_rule rule;

    if (allow_parse(entry, &rule) < 0)
        error_prefix("%s", key->name);
    else if (key->names_only && rule.kind == ALLOW_RANGE)
        error_record(0, "%s takes names, and \"%.80s\" is an address: put it in allow", key->name,
                     entry);
    else
        return allow_format(&rule);
    return NULL;
}

static const char *parse_port(const struct key *key, const char *entry)
{
    struct ingress_rule rule;

    if (ingress_parse(entry, &rule))
        return ingress_format(&rule);
    refuse_value(key, entry);
    return NULL;
}

static const char *parse_pattern(const char *entry, string_map patterns)
{
    if (word_by_name(redact_sets, entry) || string_map_get(patterns, entry))
        return entry;
    string_list names = word_names(redact_sets);
    FOR_EACH(pattern, patterns)
        LIST_APPEND(names, pattern->key);
    error_record(0,
                 "redact cannot have \"%.64s\": use %s, or name it under \"patterns\" in the "
                 "policy file",
                 entry, either_of(names));
    return NULL;
}

static int parse_entries(const struct key *key, string_list entries, string_map patterns,
                         struct setting *value)
{
    string_list list = {0};

    if (entries.count > KEY_LIST_LIMIT)
        return error_new("%s has %zu entries: keep to %d", key->name, entries.count,
                         KEY_LIST_LIMIT);
    FOR_EACH(item, entries) {
        const char *entry = folded(*item);

        if (text_equal(entry, "none") && entries.count > 1)
            return error_new("%s has none beside other entries: remove it or them", key->name);
        if (text_equal(entry, "none") || (!*entry && entries.count > 1))
            continue;
        entry = key->kind == KIND_DESTINATIONS  ? parse_destination(key, entry)
                : key->kind == KIND_CREDENTIALS ? credential_canonical(*item)
                : key->kind == KIND_PORTS       ? parse_port(key, entry)
                                                : parse_pattern(entry, patterns);
        if (!entry)
            return -1;
        if (!text_listed(list, entry))
            LIST_APPEND(list, entry);
    }
    *value = (struct setting){.list = list};
    return 0;
}

static int parse_array(const struct key *key, const struct json *array, string_map patterns,
                       struct setting *value)
{
    string_list entries = {0};

    FOR_EACH(child, array->children) {
        if ((*child)->kind != JSON_STRING && (*child)->kind != JSON_NUMBER)
            return error_new("%s cannot hold %s: use %s", key->name, json_kind_name((*child)->kind),
                             key_range(key));
        LIST_APPEND(entries, (*child)->text);
    }
    return parse_entries(key, entries, patterns, value);
}

static int parse_list(const struct key *key, const char *text, string_map patterns,
                      struct setting *value)
{
    /* "[::1]:80" also starts with a bracket, and is no JSON. */
    const struct json *array = *text == '[' ? json_parse(text, strlen(text), false) : NULL;

    if (array)
        return parse_array(key, array, patterns, value);
    string_list entries = text_split(text, ",");
    if (!text[strspn(text, ", \t\r\n")])
        return refuse_value(key, text);
    return parse_entries(key, entries, patterns, value);
}

int key_parse(const struct key *key, const char *text, string_map patterns, struct setting *value)
{
    struct setting parsed = {0};

    if (strnlen(text, TEXT_LIMIT + 1) > TEXT_LIMIT)
        return error_new("%s is too long: keep to %d bytes", key->name, TEXT_LIMIT);
    if (key_is_list(key))
        return parse_list(key, text_trim(text), patterns, value);
    if (key_is_number(key) && !parse_number(key, folded(text), &parsed.number))
        return refuse_value(key, text);
    if (key->kind == KIND_PROGRAM && !text_equal(folded(text), "none")) {
        parsed.text = text_trim(text);
        if (*parsed.text != '/')
            return refuse_value(key, text);
    }
    if (key->kind == KIND_PROXY && !text_equal(folded(text), "none")) {
        struct upstream upstream;

        if (upstream_parse(text, &upstream) < 0)
            return -1;
        parsed.text = upstream_format(&upstream);
    }
    *value = parsed;
    return 0;
}

int key_parse_json(const struct key *key, const struct json *json, string_map patterns,
                   struct setting *value)
{
    if (json->kind == JSON_STRING || json->kind == JSON_NUMBER)
        return key_parse(key, json->text, patterns, value);
    if (json->kind == JSON_ARRAY && key_is_list(key))
        return parse_array(key, json, patterns, value);
    if (json->kind == JSON_OBJECT && key->kind == KIND_PROXY) {
        const char *text = upstream_from_object(json);

        return text ? key_parse(key, text, patterns, value) : -1;
    }
    return error_new("%s cannot be %s: use %s", key->name, json_kind_name(json->kind),
                     key_range(key));
}

const char *key_format(const struct key *key, struct setting value)
{
    if (key->kind == KIND_WORD)
        return word_name(key->words, (uint32_t)value.number);
    if (key_is_number(key))
        return value.number == POLICY_NONE ? "none" : units[key->kind].format(value.number);
    if (key_is_list(key))
        return value.list.count ? text_join(value.list, ",") : "none";
    return value.text ?: "none";
}

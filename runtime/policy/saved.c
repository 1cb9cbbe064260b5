/* A policy as JSON: whole for the container's state, and its values alone for people. */
#include "base/text.h"
#include "policy/allow.h"
#include "policy/keys.h"

enum { SAVED_VERSION = 1 };

struct saved_key {
    struct setting value;
    struct policy_terms terms;
};

struct saved_entry {
    const char *name;
    struct saved_key key;
};

struct saved_policy {
    uint32_t version;
    struct policy policy;
    LIST(struct saved_entry) keys;
};

// clang-format off
#define THIS struct setting
static const struct schema setting = STRUCT(
    FIELD("number", number, &schema_uint64),
    FIELD("list", list, &schema_strings),
    FIELD("text", text, &schema_string));
#undef THIS

#define THIS struct saved_key
static const struct schema saved_key = STRUCT(
    REQUIRED("value", value, &setting),
    FIELD("origin", terms.origin, AN_INTEGER(uint32_t, 0, ORIGIN_REQUEST)),
    FIELD("source", terms.source, &schema_string),
    FIELD("ceiling", terms.ceiling, &setting),
    FIELD("ceilingWritten", terms.ceiling_written, &schema_bool),
    FIELD("granted", terms.granted, &schema_uint64));
#undef THIS

/* A list, not a map: an annotation and a variable may ask for the same key. */
#define THIS struct pair
static const struct schema request = STRUCT(
    REQUIRED("key", key, &schema_string),
    REQUIRED("value", value, &schema_string));
#undef THIS

#define THIS struct saved_policy
static const struct schema saved_policy = STRUCT(
    REQUIRED("version", version, AN_INTEGER(uint32_t, SAVED_VERSION, SAVED_VERSION)),
    REQUIRED("level", policy.level, A_WORD(policy_levels)),
    FIELD("profile", policy.profile, &schema_string),
    FIELD("pause", policy.pause, &schema_bool),
    FIELD("patterns", policy.patterns, &schema_string_map),
    FIELD("requests", policy.requests, LIST_OF(&request)),
    REQUIRED("keys", keys, MAP_OF(&saved_key)));
#undef THIS
// clang-format on

struct json *policy_save(const struct policy *policy)
{
    struct saved_policy saved = {.version = SAVED_VERSION, .policy = *policy};

    FOR_EACH_IN_ARRAY(key, policy_keys)
        LIST_APPEND(
            saved.keys,
            (struct saved_entry){key->name, {key_get(policy, key), policy->terms[key_index(key)]}});
    return schema_encode(&saved_policy, &saved);
}

static bool is_sound(const struct key *key, struct setting value)
{
    allow_list rules;

    if (key->kind == KIND_DESTINATIONS)
        return allow_parse_list(value.list, &rules) == 0;
    return key->kind != KIND_WORD || (value.number <= UINT32_MAX && key_format(key, value));
}

static int load_key(struct saved_policy *saved, const struct key *key)
{
    FOR_EACH(entry, saved->keys) {
        if (text_equal(entry->name, key->name) && is_sound(key, entry->key.value) &&
            is_sound(key, entry->key.terms.ceiling)) {
            key_set(&saved->policy, key, entry->key.value);
            saved->policy.terms[key_index(key)] = entry->key.terms;
            return 0;
        }
    }
    return error_new("%s is missing or damaged", key->name);
}

int policy_load(const struct json *saved, struct policy *policy)
{
    struct saved_policy loaded = {0};

    if (!saved)
        return error_new("the saved policy is missing");
    if (schema_decode(&saved_policy, saved, &loaded) < 0)
        return error_wrap("the saved policy");
    FOR_EACH_IN_ARRAY(key, policy_keys)
        if (load_key(&loaded, key) < 0)
            return error_wrap("the saved policy");
    *policy = loaded.policy;
    return 0;
}

struct json *policy_describe(const struct policy *policy)
{
    struct json *described = json_new(JSON_OBJECT);

    json_set(described, "level", json_string(word_name(policy_levels, policy->level)));
    FOR_EACH_IN_ARRAY(key, policy_keys)
        json_set(described, key->name, json_string(key_format(key, key_get(policy, key))));
    return described;
}

const char *policy_value(const struct policy *policy, const char *key)
{
    FOR_EACH_IN_ARRAY(known, policy_keys)
        if (text_equal(known->name, key))
            return key_format(known, key_get(policy, known));
    return text_equal(key, "level") ? word_name(policy_levels, policy->level) : "unknown";
}

/* A policy as JSON: whole for the container's state, and its values alone for people. */
#include "base/text.h"
#include "policy/allow.h"
#include "policy/credentials.h"
#include "policy/keys.h"

enum { SAVED_VERSION = 2 };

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

#define THIS struct credential_source
static const struct schema credential_source = STRUCT(
    REQUIRED("name", name, &schema_string),
    FIELD("file", file, &schema_string),
    FIELD("header", header, &schema_string),
    FIELD("unused", unused, &schema_bool));
#undef THIS

#define THIS struct saved_policy
static const struct schema saved_policy = STRUCT(
    REQUIRED("version", version, AN_INTEGER(uint32_t, 1, SAVED_VERSION)),
    REQUIRED("level", policy.level, A_WORD(policy_levels)),
    FIELD("profile", policy.profile, &schema_string),
    FIELD("pause", policy.pause, &schema_bool),
    FIELD("patterns", policy.patterns, &schema_string_map),
    FIELD("backend", policy.backend, &schema_string_map),
    FIELD("credentials", policy.credential_sources, LIST_OF(&credential_source)),
    FIELD("authoritySalt", policy.authority_salt, &schema_string),
    FIELD("requests", policy.requests, LIST_OF(&request)),
    FIELD("flags", policy.flags, &schema_string_map),
    REQUIRED("keys", keys, MAP_OF(&saved_key)));
#undef THIS
// clang-format on

/* Version 1 stored a word as its place in these lists. */
static const char *const version_1_words[POLICY_KEY_COUNT] = {
    [KEY_NETWORK] = "isolated engine",
    [KEY_ON_OVERFLOW] = "kill truncate",
    [KEY_ROOT] = "readonly ephemeral engine",
    [KEY_PRIVILEGES] = "dropped reduced engine",
};

/* A word is stored as text, so that a new one can take any place in the order. */
static struct setting to_stored(const struct key *key, struct setting value)
{
    return key->kind == KIND_WORD ? (struct setting){.text = key_format(key, value)} : value;
}

struct json *policy_save(const struct policy *policy)
{
    struct saved_policy saved = {.version = SAVED_VERSION, .policy = *policy};

    FOR_EACH_IN_ARRAY(key, policy_keys) {
        struct saved_key entry = {to_stored(key, key_get(policy, key)),
                                  policy->terms[key_index(key)]};

        entry.terms.ceiling = to_stored(key, entry.terms.ceiling);
        if (key->kind == KIND_WORD)
            entry.terms.granted = 0;
        LIST_APPEND(saved.keys, (struct saved_entry){key->name, entry});
    }
    return schema_encode(&saved_policy, &saved);
}

/* False if it is no value of that key. */
static bool from_stored(const struct key *key, uint32_t version, struct setting *value)
{
    allow_list rules;

    FOR_EACH(entry, value->list)
        if (key->kind == KIND_CREDENTIALS && !credential_canonical(*entry))
            return false;
    if (key->kind == KIND_DESTINATIONS)
        return allow_parse_list(value->list, &rules) == 0;
    if (key->kind != KIND_WORD)
        return true;
    if (version == 1) {
        string_list words = text_split(version_1_words[key_index(key)] ?: "", " ");

        value->text = value->number < words.count ? words.items[value->number] : NULL;
    }
    const struct word *word = word_by_name(key->words, value->text ?: "");
    *value = (struct setting){.number = word ? word->value : 0};
    return word;
}

static int load_entry(struct saved_policy *saved, struct saved_entry *entry)
{
    const struct key *key = key_find(entry->name);

    /* Were it skipped, the sandbox would run with less than its policy. */
    if (!key)
        return error_new("%.64s is a key of a newer agentsbx: use that one", entry->name);
    if (!from_stored(key, saved->version, &entry->key.value) ||
        !from_stored(key, saved->version, &entry->key.terms.ceiling))
        return error_new("%s is damaged, or from a newer agentsbx", key->name);
    key_set(&saved->policy, key, entry->key.value);
    saved->policy.terms[key_index(key)] = entry->key.terms;
    return 0;
}

static void assume_unstored(struct policy *policy, const struct key *key)
{
    struct setting value = key_when_unstored(key, policy->level);

    key_set(policy, key, value);
    policy->terms[key_index(key)] =
        (struct policy_terms){.source = "not stored", .ceiling = value, .granted = value.number};
}

/* Version 1 did not store the flags. Where a request replaced a flag's value, that is the ceiling.
 */
static void infer_flags(struct policy *policy)
{
    LIST_APPEND(policy->flags, (struct pair){"level", word_name(policy_levels, policy->level)});
    FOR_EACH_IN_ARRAY(key, policy_keys) {
        const struct policy_terms *terms = &policy->terms[key_index(key)];
        struct setting value = terms->origin == ORIGIN_FLAG ? key_get(policy, key) : terms->ceiling;

        if (terms->origin >= ORIGIN_FLAG)
            LIST_APPEND(policy->flags, (struct pair){key->name, key_format(key, value)});
    }
}

int policy_load(const struct json *saved, struct policy *policy)
{
    struct saved_policy loaded = {0};
    bool stored[POLICY_KEY_COUNT] = {0};

    if (!saved)
        return error_new("the saved policy is missing");
    if (schema_decode(&saved_policy, saved, &loaded) < 0)
        return error_wrap("the saved policy");
    FOR_EACH(entry, loaded.keys) {
        if (load_entry(&loaded, entry) < 0)
            return error_wrap("the saved policy");
        stored[key_index(key_find(entry->name))] = true;
    }
    FOR_EACH_IN_ARRAY(key, policy_keys)
        if (!stored[key_index(key)])
            assume_unstored(&loaded.policy, key);
    if (loaded.version == 1)
        infer_flags(&loaded.policy);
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

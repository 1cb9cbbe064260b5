/* Each key is declared once, in policy_keys: its kind (which parses, prints and orders its values),
 * its range, its value at each level and its help. */
#pragma once

#include "base/error.h"
#include "policy/policy.h"

enum key_id {
    KEY_NETWORK,
    KEY_ALLOW,
    KEY_ALLOW_PRIVATE,
    KEY_INGRESS,
    KEY_CREDENTIALS,
    KEY_CONNECTIONS,
    KEY_CONNECTION_RATE,
    KEY_TIMEOUT,
    KEY_EXEC_TIMEOUT,
    KEY_IDLE_TIMEOUT,
    KEY_OUTPUT,
    KEY_OUTPUT_TAIL,
    KEY_ON_OVERFLOW,
    KEY_REDACT,
    KEY_CODE_SIZE,
    KEY_MEMORY,
    KEY_CPUS,
    KEY_PIDS,
    KEY_OPEN_FILES,
    KEY_FILE_SIZE,
    KEY_DISK,
    KEY_ROOT,
    KEY_PRIVILEGES,
    KEY_ISOLATION,
    KEY_ON_VIOLATION,
    KEY_PROXY,
};

enum key_kind {
    /* Numbers, where the smaller is tighter. */
    KIND_WORD,
    KIND_COUNT,
    KIND_SIZE,
    KIND_TIME,
    KIND_FRACTION,
    /* Lists, where the shorter is tighter. */
    KIND_DESTINATIONS,
    KIND_PORTS,
    KIND_CREDENTIALS, /* but a request can only add to it: see credentials.h */
    /* A list, where the longer is tighter. */
    KIND_PATTERNS,
    /* Text, which only the operator sets. */
    KIND_PROGRAM,
    KIND_PROXY,
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that the table reads
struct key {
    const char *name;
    enum key_kind kind;
    size_t offset;                 /* in struct policy */
    const char *levels[LEVEL_OFF]; /* strict, standard, light, minimal */
    const char *help;
    const struct word *words;
    uint64_t min, max;
    const char *standard_ceiling; /* how far a request may raise standard's built-in value */
    /* For a stored policy that lacks the key: how sandboxes behaved before it, or before its
     * levels changed. NULL while every release has had the values in `levels`. */
    const char *before;
    bool per_exec;     /* an exec may ask for its own */
    bool none_is_zero; /* it sizes a buffer, so there is no limit to lift */
    bool names_only;   /* of KIND_DESTINATIONS: it takes no address */
};

enum { KEY_LIST_LIMIT = 256 };

extern const struct key policy_keys[POLICY_KEY_COUNT];
extern const struct word policy_levels[];

static inline size_t key_index(const struct key *key)
{
    return (size_t)(key - policy_keys);
}

static inline bool key_is_number(const struct key *key)
{
    return key->kind < KIND_DESTINATIONS;
}

static inline bool key_is_text(const struct key *key)
{
    return key->kind >= KIND_PROGRAM;
}

static inline bool key_is_list(const struct key *key)
{
    return !key_is_number(key) && !key_is_text(key);
}

/* No request may set it, and it has no ceiling. */
static inline bool key_is_operators(const struct key *key)
{
    return key_is_text(key) || key_index(key) == KEY_ISOLATION;
}

/* NULL with an error that gives the nearest name. */
const struct key *key_find(const char *name);
int level_parse(const char *text, uint32_t *level);

struct setting key_get(const struct policy *policy, const struct key *key);
void key_set(struct policy *policy, const struct key *key, struct setting value);
struct setting key_at_level(const struct key *key, uint32_t level);
struct setting key_when_unstored(const struct key *key, uint32_t level);

/* `patterns` are the operator's, whose names `redact` may list. The error says what is allowed. */
int key_parse(const struct key *key, const char *text, string_map patterns, struct setting *value);
int key_parse_json(const struct key *key, const struct json *json, string_map patterns,
                   struct setting *value);
/* The canonical spelling. Arena memory. */
const char *key_format(const struct key *key, struct setting value);
/* What the key takes: "a size from 4MiB to 1024TiB, or none". Arena memory. */
const char *key_range(const struct key *key);

/* Whether a value is as tight as the bound, or tighter. */
bool key_within(const struct key *key, struct setting value, struct setting bound);
/* The loosest value that is within both, and the tightest that both are within. */
struct setting key_tighter(const struct key *key, struct setting left, struct setting right);
struct setting key_looser(const struct key *key, struct setting left, struct setting right);

/* The names that `redact` always knows. */
extern const struct word redact_sets[];

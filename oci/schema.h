/* JSON to C structs and back, driven by tables. Decoding checks every type and range, names the
 * field at fault, ignores members that it doesn't know, and takes null as absent. */
#pragma once

#include <stddef.h>

#include "oci/json.h"

/* The most items in any list or map. */
enum { SCHEMA_ITEM_LIMIT = 16384 };

// clang-format off
#define OPTIONAL(type) struct { type value; bool set; }
// clang-format on
typedef OPTIONAL(int64_t) optional_int;
typedef OPTIONAL(uint64_t) optional_uint;
typedef OPTIONAL(bool) optional_bool;

struct pair {
    const char *key, *value;
};
typedef LIST(struct pair) string_map;

/* The value for a key, where the last one wins, or NULL. */
const char *string_map_get(string_map map, const char *key);

/* A string from a fixed set, held as a number. A table of them ends with an empty one. */
struct word {
    const char *name;
    uint32_t value;
};

/* NULL if the table has no such entry. */
const struct word *word_by_name(const struct word *words, const char *name);
const char *word_name(const struct word *words, uint32_t value);

enum schema_kind {
    SCHEMA_BOOL,
    SCHEMA_INTEGER,  /* of 4 or 8 bytes, from `min` to `max` */
    SCHEMA_STRING,   /* const char * */
    SCHEMA_WORD,     /* uint32_t, one of `words` */
    SCHEMA_FLAGS,    /* uint32_t, the bits of an array of `words` */
    SCHEMA_RAW,      /* struct json *, as it stands */
    SCHEMA_STRUCT,   /* `fields` */
    SCHEMA_POINTER,  /* to an `inner`, or NULL if absent */
    SCHEMA_OPTIONAL, /* OPTIONAL(inner) */
    SCHEMA_LIST,     /* LIST(inner) */
    SCHEMA_MAP,      /* LIST(struct { const char *key; inner value; }) */
};

struct schema_field {
    const char *name;
    size_t offset;
    const struct schema *schema;
    bool required; /* also written when empty */
};

struct schema {
    enum schema_kind kind;
    size_t size;
    int64_t min;
    uint64_t max;
    const struct word *words;
    const struct schema *inner;
    const struct schema_field *fields;
};

/* Each of these is a pointer to a schema, for use in a table at file scope. */
// clang-format off
#define SCHEMA(...) (&(const struct schema){__VA_ARGS__})
#define AN_INTEGER(type, low, high) SCHEMA(SCHEMA_INTEGER, sizeof(type), .min = (low), .max = (high))
#define A_WORD(table) SCHEMA(SCHEMA_WORD, sizeof(uint32_t), .words = (table))
#define FLAGS_OF(table) SCHEMA(SCHEMA_FLAGS, sizeof(uint32_t), .words = (table))
#define POINTER_TO(schema) SCHEMA(SCHEMA_POINTER, sizeof(void *), .inner = (schema))
#define AN_OPTIONAL(schema) SCHEMA(SCHEMA_OPTIONAL, .inner = (schema))
#define LIST_OF(schema) SCHEMA(SCHEMA_LIST, sizeof(string_list), .inner = (schema))
#define MAP_OF(schema) SCHEMA(SCHEMA_MAP, sizeof(string_list), .inner = (schema))

/* Define THIS as the struct's type, then: `const struct schema x = STRUCT(FIELD(...), ...);` */
#define STRUCT(...) \
    {SCHEMA_STRUCT, sizeof(THIS), .fields = (const struct schema_field[]){__VA_ARGS__, {0}}}
#define FIELD(name, member, schema) {name, offsetof(THIS, member), schema, false}
#define REQUIRED(name, member, schema) {name, offsetof(THIS, member), schema, true}
// clang-format on

extern const struct schema schema_bool, schema_string, schema_raw, schema_strings,
    schema_string_map;
extern const struct schema schema_uint32, schema_int64, schema_uint64;
extern const struct schema schema_optional_int, schema_optional_uint, schema_optional_bool;

/* Fields that are absent keep what `out` held. Only a SCHEMA_RAW points into `value`. */
int schema_decode(const struct schema *schema, const struct json *value, void *out);
/* Leaves out what is empty, unless it is required. */
struct json *schema_encode(const struct schema *schema, const void *in);

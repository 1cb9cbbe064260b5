#include <stdio.h>

#include "backend/isolation.h"
#include "cli/flags.h"
#include "cli/table.h"
#include "policy/keys.h"

static bool json;

static const struct flag flags[] = {
    {"json", .on = &json, .help = "print one object, with a member for each isolation"},
    {0},
};

/* Those that act on a sandbox, in the order of the help. */
static const char *const sandbox_commands[] = {
    "exec",   "cell",   "ps", "kill", "pause", "suspend",  "checkpoint", "restore",
    "update", "events", "cp", "diff", "apply", "snapshot", "rollback",   "fork"};

static void add(struct json *declared, struct json *rows, const char *name, const char *isolation,
                const struct support_entry *entries)
{
    static const char *const words[] = {
        [SUPPORT_NONE] = "none", [SUPPORT_HOST] = "host", [SUPPORT_GUEST] = "guest"};
    const char *word = words[isolation_support(entries, name)];
    struct json *row = json_get(rows, name) ?: json_set(rows, name, json_new(JSON_OBJECT));

    json_set(declared, name, json_string(word));
    json_set(row, "name", json_string(name));
    json_set(row, isolation, json_string(word));
}

static int run(const struct runtime *runtime, string_list arguments)
{
    struct json *all = json_new(JSON_OBJECT), *rows = json_new(JSON_OBJECT);
    string_map columns = {0};

    (void)runtime, (void)arguments;
    LIST_APPEND(columns, (struct pair){"name", "KEY OR COMMAND"});
    for (const struct word *word = policy_keys[KEY_ISOLATION].words; word->name; word++) {
        const struct isolation *isolation = isolation_of(word->value) ?: &(struct isolation){0};
        struct json *entry = json_set(all, word->name, json_new(JSON_OBJECT));
        struct json *keys = json_set(entry, "keys", json_new(JSON_OBJECT));
        struct json *verbs = json_set(entry, "commands", json_new(JSON_OBJECT));

        LIST_APPEND(columns, (struct pair){word->name, word->name});
        FOR_EACH_IN_ARRAY(key, policy_keys)
            if (key_index(key) != KEY_ISOLATION)
                add(keys, rows, key->name, word->name, isolation->keys);
        FOR_EACH_IN_ARRAY(name, sandbox_commands)
            add(verbs, rows, *name, word->name, isolation->commands);
    }
    if (json)
        fputs(json_format(all, true), stdout);
    else
        table_print(rows, columns.items, columns.count);
    return 0;
}

const struct command command_isolations = {
    .name = "isolations",
    .summary = "say who enforces each key and serves each command under each isolation",
    .flags = flags,
    .run = run,
};

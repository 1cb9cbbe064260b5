#include <stdio.h>

#include "base/arena.h"
#include "base/text.h"
#include "cli/flags.h"
#include "cli/snapshot_flags.h"
#include "cli/table.h"
#include "files/snapshot/store.h"

static const char *format;
static bool quiet;

static const struct flag flags[] = {
    {"format", 'f', .text = &format, .value_name = "FORMAT", .help = "table or json"},
    {"quiet", 'q', .on = &quiet, .help = "print only the names"},
    {0},
};

static const struct pair columns[] = {{"name", "NAME"},
                                      {"sandbox", "SANDBOX"},
                                      {"kind", "KIND"},
                                      {"bytes", "BYTES"},
                                      {"created", "CREATED"}};

/* One that cannot be read is listed too, so that it can be removed. */
static void describe(const char *store, const char *name, struct json *all)
{
    struct snapshot snapshot;
    const struct manifest *manifest = &snapshot.manifest;
    int result = store_open(store, name, &snapshot);

    fd_close(&snapshot.folder);
    if (result < 0 && error_number() == ENOENT)
        return;

    struct json *row = json_append(all, json_new(JSON_OBJECT));
    json_set(row, "name", json_string(name));
    if (result < 0) {
        json_set(row, "kind", json_string("unusable"));
        json_set(row, "error", json_string(arena_strdup(error_message())));
        return;
    }
    json_set(row, "sandbox", json_string(manifest->sandbox));
    json_set(row, "kind", json_string(manifest->memory ? "full" : "files-only"));
    json_set(row, "bytes", json_uint(manifest_size(manifest)));
    json_set(row, "created", json_string(manifest->created));
}

static int list(const char *store)
{
    struct json *all = json_new(JSON_ARRAY);
    string_list names;
    bool json;

    if (flags_want_json(format, &json) < 0 || store_list(store, &names) < 0)
        return -1;
    FOR_EACH(name, names)
        describe(store, *name, all);
    if (quiet) {
        FOR_EACH(row, all->children)
            puts(json_get(*row, "name")->text);
    } else if (json) {
        fputs(json_format(all, false), stdout);
    } else {
        table_print(all, columns, ARRAY_SIZE(columns));
    }
    return 0;
}

static int run(const struct runtime *runtime, string_list arguments)
{
    const char *store = snapshot_flags_store();

    (void)runtime;
    if (!store)
        return -1;
    if (arguments.count == 0 || (arguments.count == 1 && text_equal(arguments.items[0], "list")))
        return list(store);
    if (arguments.count == 1 || !text_equal(arguments.items[0], "rm"))
        return error_new("use `agentsbx snapshots` to list, or `agentsbx snapshots rm NAME...`");
    for (size_t i = 1; i < arguments.count; i++)
        if (store_remove(store, arguments.items[i]) < 0)
            return snapshot_blame(arguments.items[i]);
    return 0;
}

const struct command command_snapshots = {
    .name = "snapshots",
    .usage = "[list | rm NAME...]",
    .summary = "list or remove snapshots",
    .flags = flags,
    .shared_flags = store_flags,
    .max_arguments = ANY_NUMBER,
    .run = run,
};

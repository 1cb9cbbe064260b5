#include <stdio.h>

#include "base/arena.h"
#include "base/text.h"
#include "cli/flags.h"
#include "files/diff.h"

static const char *format;

static const struct flag flags[] = {
    {"format", 'f', .text = &format, .value_name = "FORMAT", .help = "table or json"},
    {0},
};

static void print_json(change_list changes)
{
    struct json *all = json_new(JSON_ARRAY);

    FOR_EACH(change, changes) {
        struct json *item = json_append(all, json_new(JSON_OBJECT));

        json_set(item, "kind", json_string(arena_copy(&change->kind, 1)));
        json_set(item, "path", json_string(change->path));
    }
    fputs(json_format(all, false), stdout);
}

static int run(const struct runtime *runtime, string_list arguments)
{
    struct container container;
    change_list changes;
    bool json;

    if (flags_want_json(format, &json) < 0 ||
        container_open(runtime, arguments.items[0], LOCK_NONE, &container) < 0 ||
        container_load_config(&container) < 0 || container_diff(&container, &changes) < 0)
        return -1;
    if (json) {
        print_json(changes);
        return 0;
    }
    FOR_EACH(change, changes)
        printf("%c %s\n", change->kind, text_printable(change->path));
    return 0;
}

const struct command command_diff = {
    .name = "diff",
    .usage = "ID",
    .summary = "list what a sandbox has added, changed and deleted in its ephemeral root",
    .flags = flags,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};

#include <stdio.h>

#include "base/arena.h"
#include "base/text.h"
#include "cli/flags.h"
#include "files/diff.h"
#include "files/draft/draft.h"
#include "files/persist/persist.h"

static const char *format;
static bool patch, rootfs;

static const struct flag flags[] = {
    {"format", 'f', .text = &format, .value_name = "FORMAT", .help = "table or json"},
    {"patch", .on = &patch, .help = "print a draft's changes as `git apply` takes them"},
    {"rootfs", .on = &rootfs, .help = "list the ephemeral root of a sandbox that has a draft too"},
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
    const char *id = arguments.items[0];
    struct container container;
    change_list changes;
    bool json;

    if (flags_want_json(format, &json) < 0)
        return -1;
    if (patch && (json || rootfs))
        return error_new("--patch is a format of its own, for a draft: drop %s",
                         json ? "--format" : "--rootfs");

    if ((rootfs || !draft_exists(id)) && persist_wake(runtime, id, NULL) < 0)
        return -1;

    bool found = container_open(runtime, id, LOCK_NONE, &container) == 0 &&
                 container_load_config(&container) == 0;
    struct error cause = error_save();
    if (!rootfs && (found ? container.stored.volumes.draft != NULL : patch || draft_exists(id)))
        return draft_diff(id, patch ? DRAFT_PATCH : json ? DRAFT_JSON : DRAFT_TABLE);
    error_restore(&cause);
    if (found && patch)
        return error_new("%s has no draft: start it with --workspace DIR --draft", id);
    if (!found || container_diff(&container, &changes) < 0)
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
    .summary = "list what a sandbox has added, changed and deleted in its draft or ephemeral root",
    .flags = flags,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};

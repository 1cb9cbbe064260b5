#include "cli/snapshot_flags.h"
#include "files/persist/persist.h"

static bool files_only;

static const struct flag flags[] = {
    {"files-only", .on = &files_only,
     .help = "save no process memory, which needs CRIU; its command will start afresh"},
    {0},
};

static int run(const struct runtime *runtime, string_list arguments)
{
    const char *store = snapshot_flags_store(), *id = arguments.items[0];
    const char *name = arguments.items[1];

    if (!store || persist_wake(runtime, id, NULL) < 0)
        return -1;
    return snapshot_take(runtime, id, store, name, files_only) < 0 ? snapshot_blame(name) : 0;
}

const struct command command_snapshot = {
    .name = "snapshot",
    .usage = "ID NAME",
    .summary = "save a sandbox's files and process memory, while it lives on",
    .flags = flags,
    .shared_flags = store_flags,
    .min_arguments = 2,
    .max_arguments = 2,
    .run = run,
};

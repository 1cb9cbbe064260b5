#include "cli/snapshot_flags.h"
#include "files/persist/persist.h"

static int run(const struct runtime *runtime, string_list arguments)
{
    return snapshot_flags_restore(runtime, arguments.items[1], arguments.items[0],
                                  persist_roll_back);
}

const struct command command_rollback = {
    .name = "rollback",
    .usage = "ID NAME",
    .summary = "return a sandbox to a snapshot, under the same id",
    .flags = snapshot_restore_flags,
    .shared_flags = store_flags,
    .min_arguments = 2,
    .max_arguments = 2,
    .sealed = true,
    .run = run,
};

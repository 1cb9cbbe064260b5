#include "cli/snapshot_flags.h"

static int run(const struct runtime *runtime, string_list arguments)
{
    return snapshot_flags_restore(runtime, arguments.items[0], arguments.items[1], snapshot_fork);
}

const struct command command_fork = {
    .name = "fork",
    .usage = "NAME NEW-ID",
    .summary = "start an independent sandbox from a snapshot",
    .flags = snapshot_restore_flags,
    .shared_flags = store_flags,
    .min_arguments = 2,
    .max_arguments = 2,
    .sealed = true,
    .run = run,
};

#include "cli/command.h"
#include "files/draft/draft.h"

static int run(const struct runtime *runtime, string_list arguments)
{
    (void)runtime;
    FOR_EACH(id, arguments)
        if (draft_discard(*id) < 0)
            return -1;
    return 0;
}

const struct command command_discard = {
    .name = "discard",
    .usage = "ID...",
    .summary = "remove a draft, and leave its workspace as it is",
    .min_arguments = 1,
    .max_arguments = ANY_NUMBER,
    .run = run,
};

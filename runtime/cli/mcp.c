#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "cli/agent.h"
#include "cli/globals.h"
#include "cli/try_flags.h"

extern const struct command command_mcp;

static const char *name, *image;
static bool in_place;

static const struct flag flags[] = {
    {"image", .text = &image, .value_name = "REF", .help = "run in an image, as `try` does"},
    {"in-place", .on = &in_place, .help = "let it change the workspace itself, and not a draft"},
    {"name", .text = &name, .value_name = "ID",
     .help = "the sandbox's id; a draft of that name is continued"},
    {0},
};

static void offer_folder(const char *variable, const char *path)
{
    struct stat status;

    if (stat(path, &status) == 0 && status.st_uid == geteuid())
        setenv(variable, path, 0);
}

/* MCP clients pass on few variables, and the sandbox and its draft must still be where the user's
 * shell looks for them. */
static void restore_variables(void)
{
    const struct passwd *user = getenv("HOME") ? NULL : getpwuid(geteuid());

    if (user)
        offer_folder("HOME", user->pw_dir);
    offer_folder("XDG_RUNTIME_DIR", arena_printf("/run/user/%u", geteuid()));
}

static int run(const struct runtime *runtime, string_list arguments)
{
    struct runtime restored = *runtime;

    if (geteuid() != 0) {
        restore_variables();
        if (globals_apply(program_invocation_name, &restored) < 0)
            return -1;
    }
    return agent_execute(&command_mcp, &restored, arguments);
}

const struct command command_mcp = {
    .name = "mcp",
    .summary = "serve a sandbox to an MCP client, on standard input and output",
    .flags = flags,
    .shared_flags = try_flags,
    .refuses_repeats = true,
    .run = run,
};

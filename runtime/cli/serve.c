#include "cli/agent.h"
#include "cli/try_flags.h"

static const char *address, *key_file, *max_sandboxes, *image;
static string_list templates;

static const struct flag flags[] = {
    {"listen", .text = &address, .value_name = "ADDRESS:PORT",
     .help = "where to listen; port 0 takes a free one (default: 127.0.0.1:49982)"},
    {"key-file", .text = &key_file, .value_name = "FILE",
     .help = "the API key, which is made if the file is missing (default: in the data folder)"},
    {"template", .list = &templates, .value_name = "NAME=REF",
     .help = "an image that clients may ask for by that name; may be repeated"},
    {"max-sandboxes", .text = &max_sandboxes, .value_name = "N",
     .help = "the most sandboxes, and the most snapshots, at one time (default: 256)"},
    {"image", .text = &image, .value_name = "REF",
     .help = "the image of the default template (default: the host's programs)"},
    {0},
};

extern const struct command command_serve;

static int run(const struct runtime *runtime, string_list arguments)
{
    return agent_execute(&command_serve, runtime, arguments);
}

const struct command command_serve = {
    .name = "serve",
    .summary = "serve E2B's API, and print the variables that point its SDKs here",
    .flags = flags,
    .shared_flags = try_flags,
    .refuses_repeats = true,
    .run = run,
};

#include "cli/agent.h"

extern const struct command command_cell;

static const char *language, *context, *timeout;
static bool json, restart;

static const struct flag flags[] = {
    {"language", .text = &language, .value_name = "NAME",
     .help = "python (the default) or javascript"},
    {"json", .on = &json, .help = "print its result and record as one JSON object"},
    {"timeout", .text = &timeout, .value_name = "TIME",
     .help = "interrupt it after that time (default: exec-timeout)"},
    {"context", .text = &context, .value_name = "NAME",
     .help = "use a separate interpreter of that name"},
    {"restart", .on = &restart, .help = "first end the interpreter, and so forget its state"},
    {0},
};

static int run(const struct runtime *runtime, string_list arguments)
{
    return agent_execute(&command_cell, runtime, arguments);
}

const struct command command_cell = {
    .name = "cell",
    .usage = "ID",
    .summary = "run the code on standard input in an interpreter that keeps its variables",
    .flags = flags,
    .min_arguments = 1,
    .max_arguments = 1,
    .refuses_repeats = true,
    .failure_code = 255,
    .run = run,
};

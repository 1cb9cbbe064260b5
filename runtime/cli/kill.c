#include <signal.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "container/lifecycle.h"

static bool all;

static const struct flag flags[] = {
    {"all", 'a', .on = &all, .help = "signal every process, and accept a stopped container"},
    {0},
};

static int parse_signal(const char *text)
{
    static const struct word aliases[] = {{"IO", SIGIO}, {"IOT", SIGIOT}, {"CLD", SIGCHLD}};
    const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    uint64_t number;

    if (text_to_uint(text, NSIG - 1, &number) == 0)
        return (int)number;
    for (int signal = 1; signal < NSIG; signal++)
        if (sigabbrev_np(signal) && strcasecmp(sigabbrev_np(signal), name) == 0)
            return signal;
    FOR_EACH_IN_ARRAY(alias, aliases)
        if (strcasecmp(alias->name, name) == 0)
            return (int)alias->value;
    return error_new("unknown signal \"%s\": use a number, or a name such as TERM", text);
}

static int run(const struct runtime *runtime, string_list arguments)
{
    int signal = arguments.count > 1 ? parse_signal(arguments.items[1]) : SIGTERM;
    struct container container;

    if (signal < 0 || container_open(runtime, arguments.items[0], LOCK_NONE, &container) < 0)
        return -1;
    return container_signal(&container, signal, all);
}

const struct command command_kill = {
    .name = "kill",
    .usage = "ID [SIGNAL]",
    .summary = "send a signal, SIGTERM by default, to a container's main process",
    .flags = flags,
    .min_arguments = 1,
    .max_arguments = 2,
    .run = run,
};

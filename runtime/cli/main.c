#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/flags.h"
#include "cli/globals.h"
#include "cli/help.h"
#include "cli/json_result.h"
#include "gateway/gateway.h"
#include "linux/seal.h"
#include "linux/userns_profile.h"

static const struct command top_level = {"", .flags = global_flags, .wraps_command = true};
static bool command_began;

/* Were one of them closed, the next file that we opened would take its place in the container. */
static int prepare_process(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            return error_errno("open /dev/null");
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    return 0;
}

static const struct command *find_command(const char *name)
{
    for (const struct command *const *command = commands; *command; command++)
        if (text_equal((*command)->name, name))
            return *command;
    error_new("unknown command \"%s\": see `agentsbx --help`", name);
    return NULL;
}

static string_list after_first(string_list words)
{
    return (string_list){words.items + 1, words.count - 1, 0};
}

static int print_help(string_list topics)
{
    const struct command *command = topics.count ? find_command(topics.items[0]) : NULL;

    if (command)
        help_print_command(command);
    else if (topics.count == 0)
        help_print_overview();
    return command || topics.count == 0 ? 0 : -1;
}

/* After a bad flag, nothing says where the flags end but "--". */
static bool asks_for_json(const struct command *command, string_list words)
{
    const struct flag *flag = command->flags;
    struct parsed parsed;

    while (flag && flag->name && !text_equal(flag->name, "json"))
        flag++;
    if (!flag || !flag->on)
        return false;
    if (flags_parse(command, words, &parsed) == 0)
        return *flag->on;
    for (size_t i = 0; i < words.count && !text_equal(words.items[i], "--"); i++)
        if (fnmatch("-?(-)json?(=true|=1)", words.items[i], FNM_EXTMATCH) == 0)
            return true;
    return false;
}

/* For a failure that came before the command could run, and so maybe before its --json was read. */
static void look_for_json(string_list words)
{
    struct error cause = error_save();
    const struct command *command = NULL;

    for (; words.count && !command; words = after_first(words))
        command = find_command(words.items[0]);
    json_result_wanted = command && asks_for_json(command, words);
    error_restore(&cause);
}

static int run_command(const struct command *command, string_list words,
                       const struct runtime *runtime, char **argv)
{
    struct parsed parsed;

    if (flags_parse(command, words, &parsed) < 0)
        return -1;
    if (parsed.help) {
        help_print_command(command);
        return 0;
    }
    if (parsed.arguments.count < command->min_arguments ||
        parsed.arguments.count > command->max_arguments)
        return error_new("wrong number of arguments: use `agentsbx %s [FLAGS] %s`", command->name,
                         command->usage ?: "");
    if (command->sealed && seal_self(argv) < 0)
        return -1;
    log_debug("agentsbx " AGENTSBX_VERSION ": %s, with state in %s", command->name, runtime->root);
    command_began = true;
    return command->run(runtime, parsed.arguments);
}

static int dispatch(string_list words, char **argv, const struct command **command)
{
    static struct runtime runtime;
    struct parsed parsed;

    if (prepare_process() < 0 || flags_parse(&top_level, words, &parsed) < 0)
        return -1;
    if (globals_want_version()) {
        help_print_version();
        return 0;
    }
    if (parsed.help || parsed.arguments.count == 0)
        return print_help(parsed.arguments);

    const char *name = parsed.arguments.items[0];
    if (text_equal(name, "help") || text_equal(name, "h"))
        return print_help(after_first(parsed.arguments));
    if (globals_apply(argv[0], &runtime) < 0 || !(*command = find_command(name)))
        return -1;
    return run_command(*command, after_first(parsed.arguments), &runtime, argv);
}

int main(int argc, char **argv)
{
    const struct command *command = NULL;

    if (argc < 1)
        return 1;
    if (text_equal(argv[0], GATEWAY_PROGRAM))
        gateway_main();
    userns_take_profile(argv);
    string_list words = after_first((string_list){(const char **)argv, (size_t)argc, 0});
    int exit_code = dispatch(words, argv, &command);
    if (exit_code >= 0 && stdout_flush() < 0)
        exit_code = -1;
    if (exit_code >= 0)
        return exit_code;
    if (!command_began)
        look_for_json(words);
    if (command && command->sealed)
        userns_explain_error();
    json_result_print_error();
    log_error("%s", error_message());
    if (command_failure_code)
        return command_failure_code;
    return command && command->failure_code ? command->failure_code : 1;
}

#include "cli/agent.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/own_program.h"
#include "base/text.h"
#include "cli/try_flags.h"

#define AGENT_PROGRAM "agentsbx-agent"

static void spell_flag(const struct flag *flag, string_list *words)
{
    if (flag->on && *flag->on)
        LIST_APPEND(*words, arena_printf("--%s=true", flag->name));
    if (flag->text && *flag->text)
        LIST_APPEND(*words, arena_printf("--%s=%s", flag->name, *flag->text));
    if (flag->list)
        FOR_EACH(value, *flag->list)
            LIST_APPEND(*words, arena_printf("--%s=%s", flag->name, *value));
}

/* The defaults are spelled out too, since they depend on our name and environment. */
static void spell_globals(const struct runtime *runtime, string_list *words)
{
    for (const struct flag *flag = global_flags; flag->name; flag++)
        spell_flag(flag, words);
    LIST_APPEND(*words, arena_printf("--root=%s", runtime->root));
    LIST_APPEND(*words, arena_printf("--records=%s", runtime->records));
    if (runtime->policy.profile)
        LIST_APPEND(*words, arena_printf("--profile=%s", runtime->policy.profile));
}

static void spell_flags(const struct command *command, string_list *words)
{
    string_list sandbox = {0};

    for (const struct flag *flag = command->flags; flag && flag->name; flag++)
        spell_flag(flag, text_equal(flag->name, "image") ? &sandbox : words);
    for (const struct flag *flag = command->shared_flags; flag && flag->name; flag++)
        spell_flag(flag, &sandbox);
    LIST_APPEND(*words, "--");
    FOR_EACH(word, sandbox)
        LIST_APPEND(*words, *word);
}

int agent_execute(const struct command *command, const struct runtime *runtime,
                  string_list arguments)
{
    char self[PATH_MAX] = "";
    string_list words = {0};

    if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
        return error_errno("read /proc/self/exe");
    LIST_APPEND(words, AGENT_PROGRAM);
    LIST_APPEND(words, command->name);
    LIST_APPEND(words, arena_strdup(self));
    spell_globals(runtime, &words);
    LIST_APPEND(words, "--");
    spell_flags(command, &words);
    LIST_APPEND(words, "--");
    FOR_EACH(argument, arguments)
        LIST_APPEND(words, *argument);
    /* A server reports a bad flag at its start, and not at each sandbox's. */
    if (command->shared_flags == try_flags && try_flags_read(&(struct try_options){0}) < 0)
        return -1;

    const char *program = own_program(AGENT_PROGRAM);
    if (!program)
        return error_wrap("%s", command->name);
    execv(program, (char *const *)words.items);
    return error_errno("execute %s", program);
}

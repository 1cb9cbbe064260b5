#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "contrib/reference/reference.h"

/* For a description, inside double quotes and then the syntax of _arguments. */
static const char *described(const char *text)
{
    return escaped(escaped(text, "[]:\\", "\\"), "\"$`\\", "\\");
}

static const char *action_for(string_list values)
{
    if (values.count == 0)
        return "_files";
    return arena_printf(text_ends_with(values.items[0], "=") ? "compadd -Q -S '' %s" : "(%s)",
                        text_join(values, " "));
}

static void print_flags(const struct command *command)
{
    flag_list flags = flags_of(command);

    FOR_EACH(item, flags) {
        const struct flag *flag = *item;
        const char *repeats = flag->list ? "*" : "";
        const char *rest = arena_printf("[%s]", described(flag->help));

        if (takes_value(flag))
            rest = arena_printf("%s:%s:%s", rest, described(flag->value_name ?: "VALUE"),
                                action_for(values_of(flag)));
        printf("        \"%s--%s%s%s\" \\\n", repeats, flag->name, takes_value(flag) ? "=" : "",
               rest);
        if (flag->letter)
            printf("        \"%s-%c%s\" \\\n", repeats, flag->letter, rest);
    }
}

static void print_command(const struct command *command)
{
    printf("_agentsbx_%s() {\n    _arguments -S \\\n", command->name);
    print_flags(command);
    if (command->max_arguments == 0)
        puts("        '--help'\n}\n");
    else
        printf("        '--help' \"%s:%s:%s\"\n}\n\n", command->max_arguments == 1 ? "1" : "*",
               described(command->usage), action_for(choices_of(command)));
}

void print_zsh_completion(void)
{
    puts("#compdef agentsbx\n# Generated from the binary's tables.\n");
    for (const struct command *const *command = commands; *command; command++)
        print_command(*command);
    puts("local curcontext=$curcontext state line\nlocal -A opt_args\nlocal -a subcommands=(");
    for (const struct command *const *command = commands; *command; command++)
        printf("    \"%s:%s\"\n", (*command)->name, escaped((*command)->summary, "\"$`\\", "\\"));
    puts(")\n\n_arguments -C \\");
    print_flags(NULL);
    puts("        '--help' '(-)1: :->command' '(-)*:: :->arguments' && return\n"
         "case $state in\n"
         "command) _describe command subcommands ;;\n"
         "arguments) (($+functions[_agentsbx_$words[1]])) && _agentsbx_$words[1] ;;\n"
         "esac");
}

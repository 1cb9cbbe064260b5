#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "contrib/reference/reference.h"

static void add_flags(flag_list *list, const struct flag *table)
{
    for (const struct flag *flag = table; flag && flag->name; flag++)
        if (flag->help)
            LIST_APPEND(*list, flag);
}

flag_list flags_of(const struct command *command)
{
    flag_list list = {0};

    add_flags(&list, command ? command->flags : global_flags);
    add_flags(&list, command ? command->shared_flags : NULL);
    return list;
}

static string_list alternatives(const char *text)
{
    return text && strchr(text, '|') && !strpbrk(text, " [") ? text_split(text, "|")
                                                             : (string_list){0};
}

string_list choices_of(const struct command *command)
{
    return alternatives(command->usage);
}

string_list values_of(const struct flag *flag)
{
    if (text_equal(flag->name, "profile"))
        return level_names();
    if (text_equal(flag->name, "set"))
        return setting_prefixes();
    return alternatives(flag->value_name);
}

bool takes_value(const struct flag *flag)
{
    return !flag->on;
}

const char *escaped(const char *text, const char *special, const char *escape)
{
    char *copy = arena_array(strlen(text) + 1, strlen(escape) + 1), *end = copy;

    for (; *text; text++) {
        if (strchr(special, *text))
            end = stpcpy(end, escape);
        *end++ = *text;
    }
    return copy;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*print)(void);
    } files[] = {
        {"agentsbx.8", print_command_manual},
        {"agentsbx-policy.5", print_policy_manual},
        {"agentsbx.bash", print_bash_completion},
        {"agentsbx.zsh", print_zsh_completion},
    };

    FOR_EACH_IN_ARRAY(file, files)
        if (argc == 2 && text_equal(argv[1], file->name)) {
            file->print();
            return fclose(stdout) != 0;
        }
    fputs("usage: reference FILE, for a file that contrib/rules.mk lists\n", stderr);
    return 2;
}

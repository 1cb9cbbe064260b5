#include <stdio.h>

#include "base/arena.h"
#include "base/text.h"
#include "contrib/reference/reference.h"

/* Bash splits --flag=value into three words. Where nothing matches, it offers files. */
static const char logic[] =
    "_agentsbx() {\n"
    "    local command='' flag='' arguments=0 at word offer takes_value\n"
    "    local current=${COMP_WORDS[COMP_CWORD]}\n"
    "    for ((at = 1; at < COMP_CWORD; at++)); do\n"
    "        word=${COMP_WORDS[at]}\n"
    "        if [[ $word == = ]]; then\n"
    "            flag=${flag:-=}\n"
    "        elif [[ $flag ]]; then\n"
    "            flag=''\n"
    "        elif [[ $word == -- ]]; then\n"
    "            return\n"
    "        elif [[ $word == -* ]]; then\n"
    "            _agentsbx_offer \"$command:$word\"\n"
    "            flag=${takes_value:+$word}\n"
    "        elif [[ $command ]]; then\n"
    "            arguments=$((arguments + 1))\n"
    "        else\n"
    "            command=$word\n"
    "        fi\n"
    "    done\n"
    "    if [[ $flag ]]; then\n"
    "        _agentsbx_offer \"$command:$flag\"\n"
    "    elif [[ $current == -* ]]; then\n"
    "        _agentsbx_offer \"$command:-\"\n"
    "    else\n"
    "        _agentsbx_offer \"$command:$arguments\"\n"
    "    fi\n"
    "    mapfile -t COMPREPLY < <(compgen -W \"$offer\" -- \"${current#=}\")\n"
    "    [[ ${COMPREPLY[0]:-} != *= ]] || compopt -o nospace 2>/dev/null || true\n"
    "}\n"
    "\n"
    "complete -o default -F _agentsbx agentsbx\n";

static void print_cases(const char *name, flag_list flags, string_list first_arguments)
{
    string_list spellings = {0};

    FOR_EACH(item, flags) {
        const struct flag *flag = *item;

        LIST_APPEND(spellings, arena_printf("--%s", flag->name));
        if (takes_value(flag))
            printf("    %s:--%s%s) takes_value=yes offer='%s' ;;\n", name, flag->name,
                   flag->letter ? arena_printf(" | %s:-%c", name, flag->letter) : "",
                   text_join(values_of(flag), " "));
    }
    LIST_APPEND(spellings, "--help");
    printf("    %s:-) offer='%s' ;;\n", name, text_join(spellings, " "));
    if (first_arguments.count)
        printf("    %s:0) offer='%s' ;;\n", name, text_join(first_arguments, " "));
}

void print_bash_completion(void)
{
    string_list names = {0};

    puts("# Completion of agentsbx for bash. Generated from the binary's tables.\n\n"
         "# The argument is COMMAND:FLAG for a value, COMMAND:- for a flag, or COMMAND:POSITION.\n"
         "_agentsbx_offer() {\n"
         "    offer='' takes_value=''\n"
         "    case $1 in");
    for (const struct command *const *command = commands; *command; command++) {
        LIST_APPEND(names, (*command)->name);
        print_cases((*command)->name, flags_of(*command), choices_of(*command));
    }
    print_cases("", flags_of(NULL), names);
    printf("    esac\n}\n\n%s", logic);
}

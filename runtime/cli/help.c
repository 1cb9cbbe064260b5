#include "cli/help.h"

#include <seccomp.h>
#include <stdio.h>

#include "base/arena.h"

static void print_flags(const struct flag *flag)
{
    for (; flag && flag->name; flag++) {
        const char *letter = flag->letter ? arena_printf("-%c,", flag->letter) : "";

        printf("  %-3s %-26s %s\n", letter,
               arena_printf("--%s %s", flag->name, flag->value_name ?: ""), flag->help);
    }
}

static void print_help_flag(void)
{
    print_flags((const struct flag[]){{"help", 'h', .help = "show this help"}, {0}});
}

void help_print_overview(void)
{
    puts("agentsbx: an OCI container runtime for code that nobody has read\n\n"
         "Usage: agentsbx [GLOBAL FLAGS] COMMAND [FLAGS] [ARGUMENTS]\n\nCommands:");
    for (const struct command *const *command = commands; *command; command++)
        printf("  %-11s %s\n", (*command)->name, (*command)->summary);
    puts("\nGlobal flags:");
    print_flags(global_flags);
    print_help_flag();
    puts("\nTry it: agentsbx try -- python3 -c 'print(6*7)'");
}

void help_print_command(const struct command *command)
{
    printf("agentsbx %s: %s\n\nUsage: agentsbx [GLOBAL FLAGS] %s [FLAGS] %s\n\nFlags:\n",
           command->name, command->summary, command->name, command->usage ?: "");
    print_flags(command->flags);
    print_flags(command->shared_flags);
    print_help_flag();
}

void help_print_version(void)
{
    const struct scmp_version *library = seccomp_version();

    printf("agentsbx version " AGENTSBX_VERSION "\nspec: " OCI_VERSION "\nlibseccomp: %u.%u.%u\n",
           library->major, library->minor, library->micro);
}

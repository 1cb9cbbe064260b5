/* agentsbx(8) */
#include <stdio.h>

#include "base/arena.h"
#include "contrib/reference/reference.h"

const char *roff(const char *text)
{
    /* The empty character keeps a leading dot from being a request. */
    return arena_printf("\\&%s", escaped(text, "-\\", "\\"));
}

void print_manual_heading(const char *name, const char *title, int section, const char *summary)
{
    printf(".TH %s %d \"\" \"agentsbx " AGENTSBX_VERSION "\"\n.SH NAME\n%s \\- %s\n", title,
           section, name, summary);
}

static void print_flags(const struct command *command)
{
    flag_list flags = flags_of(command);

    FOR_EACH(item, flags) {
        const struct flag *flag = *item;

        puts(".TP");
        if (flag->letter)
            printf("\\fB\\-%c\\fR, ", flag->letter);
        printf("\\fB\\-\\-%s\\fR", roff(flag->name));
        if (takes_value(flag))
            printf(" \\fI%s\\fR", roff(flag->value_name ?: "VALUE"));
        printf("\n%s\n", roff(flag->help));
    }
}

static const char introduction[] =
    ".SH SYNOPSIS\n"
    "\\fBagentsbx\\fR [\\fIglobal flags\\fR] \\fIcommand\\fR [\\fIflags\\fR] [\\fIarguments\\fR]\n"
    ".SH DESCRIPTION\n"
    "agentsbx is an OCI runtime with runc's command line, plus a policy: by default a container\n"
    "has no network, and bounded output, time and resources.\n"
    "Each run leaves a record of why it stopped.\n"
    "The host's kernel is shared, unless the key isolation says otherwise.\n"
    ".PP\n"
    "Called as \\fBagentsbx\\-\\fINAME\\fR, it uses the profile of that name.\n";

static const char ending[] =
    ".SH EXIT STATUS\n"
    "A command that waits for a workload exits with the workload's code, with 128 plus the signal\n"
    "if it was killed, and with 124 at a deadline.\n"
    ".SH FILES\n"
    ".TP\n.I /etc/agentsbx/policy.json\n"
    "The operator's profiles. No file is needed.\n"
    ".TP\n.I /etc/agentsbx/runtimes/\n"
    "The links that \\fBsetup\\fR makes for engines that pass no flags.\n"
    ".TP\n.I /etc/agentsbx/backups/\n"
    "Engines' files as they were before \\fBsetup \\-\\-apply\\fR.\n"
    ".TP\n.I /var/log/agentsbx/\n"
    "Records and the audit log.\n"
    ".SH EXAMPLES\n"
    ".nf\n"
    "agentsbx doctor\n"
    "agentsbx \\-\\-set timeout=2s try \\-\\- sleep 60\n"
    "agentsbx setup docker \\-\\-apply && systemctl reload docker\n"
    "docker run \\-\\-rm \\-\\-runtime=agentsbx busybox echo hello\n"
    ".fi\n"
    ".SH SEE ALSO\n"
    ".BR agentsbx\\-policy (5)\n"
    ".PP\n"
    "The full manual is in share/doc/agentsbx, under the prefix of the installation.\n";

void print_command_manual(void)
{
    print_manual_heading("agentsbx", "AGENTSBX", 8,
                         "container runtime for code that AI agents write");
    printf("%s.SH GLOBAL FLAGS\n", introduction);
    print_flags(NULL);
    puts(".SH COMMANDS");
    for (const struct command *const *command = commands; *command; command++) {
        printf(".SS \"%s %s\"\n%s\n", (*command)->name, roff((*command)->usage ?: ""),
               roff((*command)->summary));
        print_flags(*command);
    }
    fputs(ending, stdout);
}

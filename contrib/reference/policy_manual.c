/* agentsbx-policy(5), and the policy's words for the completions. */
#include <stdio.h>

#include "base/arena.h"
#include "contrib/reference/reference.h"
#include "policy/keys.h"

string_list level_names(void)
{
    string_list names = {0};

    for (const struct word *level = policy_levels; level->name; level++)
        LIST_APPEND(names, level->name);
    return names;
}

string_list setting_prefixes(void)
{
    string_list prefixes = {0};

    FOR_EACH_IN_ARRAY(key, policy_keys)
        LIST_APPEND(prefixes, arena_printf("%s=", key->name));
    return prefixes;
}

static void print_key(const struct key *key)
{
    printf(".TP\n.B %s\n%s.\nTakes %s.\n", roff(key->name), roff(key->help), roff(key_range(key)));
    if (key->standard_ceiling)
        printf("A request may raise the value of standard to %s.\n", key->standard_ceiling);
    if (key->per_exec)
        puts("An exec may ask for its own.");
    puts(".br");
    for (int level = 0; level < LEVEL_OFF; level++)
        printf("\\fI%s\\fR: %s%s\n", policy_levels[level].name, roff(key->levels[level]),
               level + 1 < LEVEL_OFF ? ";" : "");
}

static const char introduction[] =
    ".SH SYNOPSIS\n"
    ".I /etc/agentsbx/policy.json\n"
    ".SH DESCRIPTION\n"
    "A policy is a value for each key.\n"
    "The levels strict, standard (the default), light and minimal are built in, and level off is\n"
    "the OCI specification and nothing more.\n"
    "The policy file, which is JSON with comments, adds profiles:\n"
    ".PP\n"
    ".nf\n"
    "{ \"default\": \"standard\",\n"
    "  \"profiles\": {\n"
    "    \"build\": { \"level\": \"standard\", \"allow\": [\"example.org\"],\n"
    "               \"ceiling\": { \"disk\": \"20g\" } } } }\n"
    ".fi\n"
    ".PP\n"
    "The operator picks a profile with \\fB\\-\\-profile\\fR or by a runtime's name, and changes\n"
    "a key with \\fB\\-\\-set\\fR.\n"
    "A container asks with the annotation \\fBio.agentsbx.\\fIKEY\\fR or the variable\n"
    "\\fBAGENTSBX_\\fIKEY\\fR.\n"
    "It may tighten any key, and loosen one only up to the profile's ceiling.\n"
    ".PP\n"
    "Sizes are written as 512k or 2GiB, in powers of 1024, and times as 30, 500ms or 1h30m.\n"
    "Lists are separated by commas, and \\fBnone\\fR lifts a limit or empties a list.\n";

void print_policy_manual(void)
{
    print_manual_heading("agentsbx\\-policy", "AGENTSBX\\-POLICY", 5, "what a sandbox may do");
    printf("%s.SH KEYS\n", introduction);
    FOR_EACH_IN_ARRAY(key, policy_keys)
        print_key(key);
    puts(".SH SEE ALSO\n.BR agentsbx (8)");
}

/* How the runtime executed this program. It has checked the flags, and spells each --name=value:
 *
 *   agentsbx-agent COMMAND RUNTIME GLOBAL-FLAG... -- FLAG... -- TRY-FLAG... -- ARGUMENT... */
#pragma once

#include "base/list.h"

struct invocation {
    const char *command;
    string_list runtime;   /* its path and the operator's global flags: the start of every call */
    string_list flags;     /* the command's own */
    string_list try_flags; /* those that describe the sandbox */
    string_list arguments;
};

extern struct invocation invocation;

int invocation_read(string_list words);

/* Every value of --name among the flags, and the last one or NULL. A switch that is on is "true".
 */
string_list flag_values(string_list flags, const char *name);
const char *flag_value(string_list flags, const char *name);

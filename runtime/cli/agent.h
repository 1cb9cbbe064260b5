/* The commands that agentsbx-agent carries out. Their flags are checked here. */
#pragma once

#include "cli/command.h"

/* Executes that program, as agent/invocation.h describes, and returns only with an error. The
 * command's shared flags, which are `try_flags` or none, and its `--image` describe the sandbox. */
int agent_execute(const struct command *command, const struct runtime *runtime,
                  string_list arguments);

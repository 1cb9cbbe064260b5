/* A command that a tool waits for. */
#pragma once

#include "agent/command.h"
#include "agent/mcp/tools.h"

/* As command_wait, but a cancellation kills it. */
struct json *foreground_run(const struct tool_call *call, string_list args, int64_t timeout,
                            int input);
/* Adds the output that such an object holds, its notices, and any exit code but 0. */
void foreground_report(struct tool_call *call, const struct json *record);

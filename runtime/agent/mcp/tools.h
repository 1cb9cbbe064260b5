/* The tools. Each is declared once, with its arguments, which give its schema and their check. */
#pragma once

#include "agent/mcp/result.h"

/* Calls in one lane run one after another, in the order of their arrival. */
enum lane { LANE_NONE, LANE_FILES, LANE_PYTHON, LANE_JAVASCRIPT };

struct parameter {
    const char *name;
    const char *type; /* "string", "boolean", "number" or "integer" */
    const char *description;
    bool required;
    const char *choices; /* separated by commas, or NULL */
};

struct tool_call {
    const struct json *arguments;
    int cancel; /* readable once the client has cancelled the call, or gone */
    struct result result;
};

struct tool {
    const char *name, *title;
    const char *(*describe)(void);
    const struct parameter *parameters; /* ends with an empty one */
    bool read_only;
    enum lane lane;
    /* In a worker, once the sandbox runs. With -1, the error is added to the result. */
    int (*run)(struct tool_call *call);
};

extern const struct tool mcp_tool_run, mcp_tool_run_code, mcp_tool_process, mcp_tool_read_file,
    mcp_tool_write_file, mcp_tool_edit_file, mcp_tool_diff, mcp_tool_snapshot, mcp_tool_rollback;

const struct tool *tools_find(const char *name);
struct json *tools_list(void);
int tool_check(const struct tool *tool, const struct json *arguments);
enum lane tool_lane(const struct tool *tool, const struct json *arguments);
/* The result of tools/call. */
struct json *tool_perform(const struct tool *tool, const struct json *arguments, int cancel);

/* A string or a number as text, or NULL if it is absent. */
const char *argument_text(const struct tool_call *call, const char *name);
bool argument_true(const struct tool_call *call, const char *name);
/* `timeout` in nanoseconds, or 0 if it is absent. */
int argument_timeout(const struct tool_call *call, int64_t *timeout);
/* The same with its default, for a call that the client waits for: at most `exec-timeout`. */
int argument_deadline(const struct tool_call *call, int64_t *timeout);

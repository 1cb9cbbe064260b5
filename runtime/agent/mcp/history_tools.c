#include <string.h>

#include "agent/mcp/foreground.h"
#include "agent/mcp/session.h"
#include "agent/mcp/settings.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/text.h"

/* The changes pass through a `cat` in the sandbox, so that its cap and redaction hold for them. */
static int diff(struct tool_call *call)
{
    if (settings.workspace && !settings.draft)
        return error_new("the workspace is changed in place, so there is nothing to compare it "
                         "with: try `git diff` with run");

    const char *changes =
        settings.draft ? call_text(WORDS("diff", "--patch", "--", settings.id)) : NULL;
    if (!changes && settings.draft)
        result_note(&call->result, "this is a list, since there is no patch: %s", error_message());
    if (!changes && !(changes = call_text(WORDS("diff", "--", settings.id))))
        return -1;
    if (!*changes) {
        result_note(&call->result, "nothing has changed");
        return 0;
    }

    OWNED_FD int input = input_from(changes, strlen(changes));
    const struct json *record =
        input < 0 ? NULL : foreground_run(call, WORDS("cat"), settings.usual_call, input);
    if (record)
        foreground_report(call, record);
    return record ? 0 : -1;
}

/* It names nothing on the host: the runtime knows the snapshot by a number. */
static const char *name_of(const struct tool_call *call)
{
    const char *name = argument_text(call, "name");

    if (*name && strlen(name) <= SNAPSHOT_NAME_LIMIT)
        return name;
    error_new("name must have from 1 to %d bytes", SNAPSHOT_NAME_LIMIT);
    return NULL;
}

static int snapshot(struct tool_call *call)
{
    const char *name = name_of(call), *remarks;
    struct session_snapshot taken;

    if (!name || session_snapshot(name, &taken, &remarks) < 0)
        return -1;

    string_list lines = text_split(remarks, "\n");
    FOR_EACH(line, lines)
        result_note(&call->result, "%s", text_after(*line, "agentsbx: ") ?: *line);
    result_note(&call->result, "saved %s: %s", name,
                taken.has_memory ? "the files, and the variables of run_code"
                                 : "the files alone, without variables or processes");
    return 0;
}

static int rollback(struct tool_call *call)
{
    const char *name = name_of(call);
    struct session_snapshot restored;

    if (!name || session_rollback(name, &restored) < 0)
        return -1;
    result_note(&call->result, "back at %s: %s%s", name,
                restored.has_memory
                    ? "files and variables are as they were, and background processes have ended"
                    : "the files are as they were, and variables and processes are gone",
                settings.workspace && !settings.draft ? ". The workspace is left as it is" : "");
    return 0;
}

static const char *describe_diff(void)
{
    if (settings.draft)
        return "Show all that you have changed in the workspace, as a patch against the user's "
               "folder. Only the user can apply it.";
    if (settings.workspace)
        return "Not available here, since the workspace is changed in place: use `git diff`.";
    return "List the files that were added (A), changed (C) and deleted (D) in the sandbox.";
}

static const char *describe_snapshot(void)
{
    return arena_printf("Save the sandbox's files%s under a name, before a step that you may want "
                        "to undo with rollback. The result says whether the variables of run_code "
                        "were saved too. A name that is used again is replaced. Up to %d are kept, "
                        "until the server ends.",
                        !settings.workspace ? ""
                        : settings.draft    ? ", the workspace included,"
                                            : ", but not the workspace,",
                        SNAPSHOT_LIMIT);
}

static const char *describe_rollback(void)
{
    return "Return the sandbox to a snapshot. Later changes to the files that it saved are lost, "
           "and every running command is killed. The snapshot can be used again.";
}

const struct tool mcp_tool_diff = {
    .name = "diff",
    .title = "Show the changes",
    .describe = describe_diff,
    .parameters = (const struct parameter[]){{0}},
    .read_only = true,
    .lane = LANE_FILES,
    .run = diff,
};

const struct tool mcp_tool_snapshot = {
    .name = "snapshot",
    .title = "Save a snapshot",
    .describe = describe_snapshot,
    .parameters = (const struct parameter[]){{"name", "string", "Any name", .required = true}, {0}},
    .lane = LANE_FILES,
    .run = snapshot,
};

const struct tool mcp_tool_rollback = {
    .name = "rollback",
    .title = "Return to a snapshot",
    .describe = describe_rollback,
    .parameters =
        (const struct parameter[]){{"name", "string", "As given to snapshot", .required = true},
                                   {0}},
    .lane = LANE_FILES,
    .run = rollback,
};

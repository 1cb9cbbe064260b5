#include <string.h>

#include "agent/mcp/describe.h"
#include "agent/mcp/foreground.h"
#include "agent/mcp/session.h"
#include "agent/mcp/settings.h"
#include "base/arena.h"
#include "base/text.h"

static int run_in_background(struct tool_call *call, string_list args)
{
    struct sandbox_command command = {.args = args};

    if (argument_timeout(call, &command.timeout) < 0)
        return -1;

    const char *id = background_start(settings.id, &command);
    if (!id)
        return -1;
    result_note(&call->result, "started in the background as %s: pass that id to process", id);
    return 0;
}

static int run_in_foreground(struct tool_call *call, string_list args)
{
    int64_t timeout;

    if (argument_deadline(call, &timeout) < 0)
        return -1;

    const struct json *record = foreground_run(call, args, timeout, -1);
    if (!record)
        return -1;
    foreground_report(call, record);
    if (text_equal(json_get(record, "reason")->text, "timeout"))
        result_note(&call->result, "for more time, raise timeout or set background");
    return 0;
}

static int run_with(struct tool_call *call, const char *shell)
{
    string_list args = WORDS(shell, "-c", "--", argument_text(call, "command"));

    return argument_true(call, "background") ? run_in_background(call, args)
                                             : run_in_foreground(call, args);
}

/* Models write bash, which a small image may lack. */
static int run(struct tool_call *call)
{
    _Atomic bool *lacks_bash = session_lacks_bash();

    if (!*lacks_bash) {
        int status = run_with(call, "bash");

        if (status == 0 || !strstr(error_message(), "\"bash\": executable file not found"))
            return status;
        *lacks_bash = true;
    }
    return run_with(call, "sh");
}

static const char *describe(void)
{
    return arena_printf(
        "Run a shell command, with bash or else sh, and return its output and any exit code but "
        "0. Each call has a new shell with no input, so cd and export do not last. It is killed "
        "%s. Clients may not wait over 60 seconds, so start servers and long jobs with "
        "`background`, and follow them with the process tool. %s",
        describe_deadline(), describe_sandbox());
}

const struct tool mcp_tool_run = {
    .name = "run",
    .title = "Run a command",
    .describe = describe,
    .parameters =
        (const struct parameter[]){
            {"command", "string", "The command line, or a script", .required = true},
            {"timeout", "number", .description = "Seconds until it is killed"},
            {"background", "boolean", .description = "Return an id at once, and leave it running"},
            {0},
        },
    .run = run,
};

#include "agent/mcp/foreground.h"

#include "agent/mcp/settings.h"
#include "base/text.h"

struct json *foreground_run(const struct tool_call *call, string_list args, int64_t timeout,
                            int input)
{
    const struct sandbox_command command = {args, .timeout = timeout, .cancel = &call->cancel};

    return command_wait(settings.id, &command, input);
}

void foreground_report(struct tool_call *call, const struct json *record)
{
    const char *code = json_get(record, "exitCode")->text;
    const char *reason = json_get(record, "reason")->text;
    size_t size;
    const char *bytes = command_output(record, "stdout", &size);

    result_text(&call->result, NULL, bytes, size);
    bytes = command_output(record, "stderr", &size);
    result_text(&call->result, "stderr", bytes, size);
    FOR_EACH(notice, json_get(record, "notices")->children)
        result_note(&call->result, "%s", (*notice)->text);
    call->result.failed = !text_equal(code, "0");
    if (call->result.failed && text_equal(reason, "exited"))
        result_note(&call->result, "exit code %s", code);
    else if (call->result.failed)
        result_note(&call->result, "exit code %s (%s)", code, reason);
}

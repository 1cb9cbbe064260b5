/* What an MCP client sends: lines, JSON-RPC and tools' arguments. And base 64 from a sandbox. */
#include <unistd.h>

#include "agent/call.h"
#include "agent/mcp/protocol.h"
#include "base/base64.h"
#include "base/fd.h"
#include "conformance/fuzz/fuzz.h"

static void check_line(const struct line *line)
{
    const struct message message = protocol_read(line);

    if (message.kind == MESSAGE_CALL) {
        struct tool_call call = {.arguments = message.arguments};
        int64_t timeout;

        assert(message.id && strlen(message.id->text) <= ID_LIMIT);
        assert(argument_deadline(&call, &timeout) < 0 || timeout >= 0);
        tool_lane(message.tool, message.arguments);
    } else if (message.kind == MESSAGE_ANSWERED) {
        assert(strchr(message.answer, '\n') == message.answer + strlen(message.answer) - 1);
        assert(json_get(json_parse(message.answer, strlen(message.answer), false), "id"));
    }
}

static void fuzz(const uint8_t *bytes, size_t size, const char *text)
{
    struct line_reader reader = {.limit = 512};
    OWNED_FD int input = input_from(bytes, size);
    struct line line;
    size_t taken = 0, decoded;

    for (bool open = true; open;) {
        if (!(open = lines_fill(&reader, input) > 0))
            lines_finish(&reader);
        for (; lines_next(&reader, &line); taken++)
            check_line(&line);
    }
    lines_free(&reader);
    for (size_t at = 0; at < size; at++)
        taken -= bytes[at] == '\n';
    assert(taken == 1);

    base64_decode(text, &decoded);
    const char *again = base64_decode(base64_encode(bytes, size), &decoded);
    assert(decoded == size && memcmp(again, text, size) == 0);
}

/* JSON-RPC as MCP uses it, in both kinds of revision: those that open with `initialize`, and those
 * whose every request names its version. It keeps no state and does no I/O. */
#pragma once

#include "agent/mcp/lines.h"
#include "agent/mcp/tools.h"

enum { REQUEST_LIMIT = 8 << 20 };

enum message_kind {
    MESSAGE_IGNORED,
    MESSAGE_ANSWERED, /* `answer` is to be sent */
    MESSAGE_CALL,     /* `tool` is to be run, on valid `arguments` */
    MESSAGE_CANCEL,   /* of the call with this `id` */
};

struct message {
    enum message_kind kind;
    struct json *id, *progress_token; /* or NULL */
    bool stateless;                   /* of revision 2026-07-28 or later */
    const char *answer;
    const struct tool *tool;
    const struct json *arguments;
};

struct message protocol_read(const struct line *line);

/* Lines to send. */
const char *protocol_result(const struct message *request, struct json *result);
const char *protocol_progress(struct json *token, int64_t seconds);

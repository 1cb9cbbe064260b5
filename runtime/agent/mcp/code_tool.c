#include <string.h>

#include "agent/cell/cell.h"
#include "agent/mcp/describe.h"
#include "agent/mcp/settings.h"
#include "agent/mcp/tools.h"
#include "base/arena.h"
#include "base/base64.h"
#include "base/text.h"

static void add_text(struct result *result, const char *heading, const char *text)
{
    if (text)
        result_text(result, heading, text, strlen(text));
}

/* By its bytes, since a model's API refuses a whole conversation for one mislabelled picture. */
static bool add_picture(struct result *result, const struct cell_display *display)
{
    FOR_EACH(output, display->outputs) {
        size_t size;
        const char *bytes = output->binary ? base64_decode(output->data, &size) : NULL;
        const char *type = bytes ? picture_type(bytes, size) : NULL;

        if (type) {
            result_picture(result, type, base64_encode(bytes, size));
            return true;
        }
    }
    return false;
}

/* A model reads a table's plain text as well as its HTML, in far fewer tokens. */
static const char *plainest(const struct cell_display *display)
{
    const char *text = display->text;
    /* The default repr, such as <IPython.core.display.HTML object>, says nothing. */
    bool useful = text && !(*text == '<' && strstr(text, " object"));

    FOR_EACH(output, display->outputs)
        if (!useful && !output->binary)
            return output->data;
    return text;
}

static void report(struct result *result, const struct cell_result *cell)
{
    const char *value = cell->value;

    add_text(result, NULL, cell->out);
    FOR_EACH(display, cell->displays) {
        bool pictured = add_picture(result, display);

        if (display->is_value && !pictured)
            value = plainest(display) ?: value;
        else if (!pictured)
            add_text(result, NULL, plainest(display));
    }
    add_text(result, NULL, value);
    add_text(result, "stderr", cell->err);
    if (cell->error.name)
        add_text(result, "error",
                 text_empty(cell->error.traceback)
                     ? arena_printf("%s: %s", cell->error.name, cell->error.message)
                     : cell->error.traceback);
    FOR_EACH(notice, cell->notices)
        result_note(result, "%s", *notice);
    if (cell->state_lost)
        result_note(result, "to go on, run the imports and definitions again; files are kept");
    result->failed = cell->exit_code != 0;
}

static int run(struct tool_call *call)
{
    static struct cell_link link;
    struct cell_request request = {.code = argument_text(call, "code"), .cancel = &call->cancel};
    struct cell_result cell;

    link.id = settings.id;
    request.size = strlen(request.code);
    if (cell_language_parse(argument_text(call, "language") ?: "python", &request.language) < 0 ||
        argument_deadline(call, &request.timeout) < 0 || cell_run(&link, &request, &cell) < 0)
        return -1;
    report(&call->result, &cell);
    return 0;
}

static const char *describe(void)
{
    return arena_printf(
        "Run Python or JavaScript as in a notebook: variables and imports last from call to "
        "call, also after an exception. Returns what it printed, the value of its last "
        "expression, and each open matplotlib figure as a picture. In Python, a line that starts "
        "with ! is a shell command. It is interrupted %s, and keeps its variables. If the "
        "interpreter has to be killed, the result says so: define them again. %s",
        describe_deadline(), describe_sandbox());
}

const struct tool mcp_tool_run_code = {
    .name = "run_code",
    .title = "Run code",
    .describe = describe,
    .parameters =
        (const struct parameter[]){
            {"code", "string", "The code of one cell", .required = true},
            {"language", "string", "The default is python", .choices = "python, javascript"},
            {"timeout", "number", .description = "Seconds until it is interrupted"},
            {0},
        },
    .lane = LANE_PYTHON,
    .run = run,
};

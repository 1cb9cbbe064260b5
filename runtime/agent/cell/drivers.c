#include "agent/cell/drivers.h"

#include <string.h>
#include <strings.h>

#include "agent/call.h"
#include "base/arena.h"
#include "base/cell_protocol.h"
#include "base/fd.h"
#include "base/text.h"

#define EMBED(name, path) \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(python_driver, "runtime/agent/cell/driver.py");
EMBED(javascript_driver, "runtime/agent/cell/driver.js");

enum { NOT_FOUND_EXIT_CODE = 127 };

static const struct language {
    const char *name, *alias, *program, *driver;
} languages[] = {
    [CELL_PYTHON] = {"python", "py", "python3", python_driver},
    [CELL_JAVASCRIPT] = {"javascript", "js", "node", javascript_driver},
};

int cell_language_parse(const char *name, enum cell_language *language)
{
    FOR_EACH_IN_ARRAY(known, languages) {
        if (strcasecmp(name, known->name) == 0 || strcasecmp(name, known->alias) == 0) {
            *language = (enum cell_language)(known - languages);
            return 0;
        }
    }
    return error_new("\"%.64s\" is not a language of cells: use python or javascript", name);
}

const char *cell_language_name(enum cell_language language)
{
    return languages[language].name;
}

static const char *text_of(const struct json *value)
{
    return value && value->kind == JSON_STRING ? value->text : "";
}

static int explain_failure(const struct language *language, const struct reply *reply,
                           const struct json *record)
{
    const struct json *notices = json_get(record, "notices");
    string_list lines = text_split(text_of(json_get(json_get(record, "stderr"), "text")), "\n");

    if (reply->exit_code == NOT_FOUND_EXIT_CODE)
        return error_new("the sandbox has no %s on its PATH, which %s cells need: use an image "
                         "that has it",
                         language->program, language->name);
    if (!notices)
        return call_failure(reply);
    FOR_EACH(notice, notices->children)
        LIST_APPEND(lines, text_of(*notice));
    return error_new("%s did not start, with exit code %d: %.500s", language->program,
                     reply->exit_code,
                     lines.count ? text_printable(lines.items[lines.count - 1]) : "no message");
}

int driver_start(const char *id, const struct cell_request *request, string_list *notices)
{
    const struct language *language = &languages[request->language];
    const char *file =
        arena_printf(CELL_FILE_PREFIX "%s-%s", language->name, request->context ?: "default");
    OWNED_FD int source = input_from(language->driver, strlen(language->driver));
    struct reply reply;

    if (source < 0 ||
        call_run(WORDS("exec", "--json", arena_printf("--cwd=%s", request->cwd ?: "."), "--", id,
                       language->program, "-", arena_printf(CELL_SOCKET_FOLDER "/%s", file),
                       arena_printf(CELL_MARKER_FOLDER "/%s", file)),
                 source, &reply) < 0)
        return -1;

    const struct json *record = json_parse(reply.out, reply.out_size, false);
    const struct json *given = json_get(record, "notices");
    if (reply.exit_code != 0 || !given)
        return explain_failure(language, &reply, record);
    FOR_EACH(notice, given->children)
        LIST_APPEND(*notices, text_of(*notice));
    return 0;
}

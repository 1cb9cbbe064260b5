/* The routes of E2B's code interpreter: cells, and the contexts that they run in. A context is a
 * file with its language and working directory. Its interpreter starts with its first cell. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/cell/cell.h"
#include "agent/serve/envd/envd.h"
#include "agent/serve/envd/routes.h"
#include "agent/serve/envd/terms.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"

#define CONTEXTS "contexts"
#define COUNT_SUFFIX ".count" /* a file with a byte for each cell that the context has run */

enum { ID_LENGTH = 32, CONTEXT_LIMIT = 256, KEEPALIVE_TICKS = 30, FILE_LIMIT = 16 << 20 };

/* Each language has a default context, whose id is the language's name. */
struct context {
    const char *id;
    const char *name; /* for cell.h: NULL for a default one */
    enum cell_language language;
    const char *cwd;
};

struct execution {
    struct http_request *request;
    unsigned ticks;
};

/* The SDKs show the body of a 404 as it is. */
static int refuse(struct http_request *request)
{
    const char *message = arena_strdup(error_message());

    if (error_number() == ENOENT)
        return http_respond(request, 404, "text/plain", message, strlen(message));
    return error_number() == EFBIG ? -1 : http_refuse(request, 400, "%s", message);
}

static int default_context(const char *language, struct context *context)
{
    *context = (struct context){.language = CELL_PYTHON};
    if (!text_empty(language) && cell_language_parse(language, &context->language) < 0)
        return error_renumber(EINVAL);
    context->id = cell_language_name(context->language);
    return 0;
}

static int find_context(int folder, const char *id, struct context *context)
{
    bool named = strlen(id) == ID_LENGTH && strspn(id, "0123456789abcdef") == ID_LENGTH;
    const struct json *stored = named ? json_read(folder, id, false) : NULL;
    const char *language = id;

    if ((stored && message_required(stored, "language", &language) < 0) || !*id ||
        default_context(language, context) < 0)
        return error_as(ENOENT, "Context %s not found", text_printable(id));
    if (stored)
        context->id = context->name = id;
    return message_text(stored, "cwd", &context->cwd);
}

static struct json *context_json(const struct context *context)
{
    struct json *object = message_with("id", json_string(context->id));

    json_set(object, "language", json_string(cell_language_name(context->language)));
    json_set(object, "cwd", json_string(context->cwd));
    return object;
}

/* The JS SDK decodes each piece of the stream alone, so no character may take more than a byte. */
static void send_line(struct http_request *request, const struct json *line)
{
    const char *text = json_format(line, false), *end = text + strlen(text);
    char *escaped = arena_array((size_t)(end - text) + 1, 3), *out = escaped;

    while (text < end) {
        size_t length = text_utf8_length(text, (size_t)(end - text));
        unsigned code = (uint8_t)*text & (0x7fU >> length);

        if (length <= 1) {
            *out++ = *text++;
            continue;
        }
        for (text++; --length; text++)
            code = code << 6 | ((uint8_t)*text & 0x3f);
        if (code > 0xffff)
            out += sprintf(out, "\\u%04x", 0xd7c0 + (code >> 10));
        out += sprintf(out, "\\u%04x", code > 0xffff ? 0xdc00 + (code & 0x3ff) : code);
    }
    /* If the client has gone, the cell learns of it from the request's descriptor. */
    http_write(request, escaped, (size_t)(out - escaped));
}

static struct json *line_of(const char *type)
{
    return message_with("type", json_string(type));
}

static void on_text(void *context, int fd, const char *text)
{
    struct arena_block *mark = arena_mark();
    struct json *line = line_of(fd == STDOUT_FILENO ? "stdout" : "stderr");

    json_set(line, "text", json_string(text));
    json_set(line, "timestamp", json_int(clock_wall()));
    send_line(((struct execution *)context)->request, line);
    arena_release(mark);
}

/* E2B takes the quotes off a string's repr, and programs expect that. */
static const char *without_quotes(const char *text)
{
    size_t length = strlen(text);
    bool quoted = length > 1 && strchr("'\"", text[0]) && text[length - 1] == text[0];

    return quoted ? arena_copy(text + 1, length - 2) : text;
}

static void on_display(void *context, const struct cell_display *display)
{
    static const char *const members[][2] = {
        {"text/html", "html"},        {"text/markdown", "markdown"},
        {"image/svg+xml", "svg"},     {"image/png", "png"},
        {"image/jpeg", "jpeg"},       {"application/pdf", "pdf"},
        {"text/latex", "latex"},      {"application/javascript", "javascript"},
        {"application/json", "json"},
    };
    struct arena_block *mark = arena_mark();
    struct json *line = line_of("result"), *extra = json_new(JSON_OBJECT);

    json_set(line, "is_main_result", json_bool(display->is_value));
    if (display->text)
        json_set(line, "text", json_string(without_quotes(display->text)));
    FOR_EACH(output, display->outputs) {
        const char *key = NULL;

        FOR_EACH_IN_ARRAY(member, members)
            key = text_equal((*member)[0], output->mime_type) ? (*member)[1] : key;

        struct json *parsed =
            text_equal(key, "json") ? json_parse(output->data, strlen(output->data), false) : NULL;
        json_set(key ? line : extra, key ?: output->mime_type, parsed ?: json_string(output->data));
    }
    if (extra->children.count)
        json_set(line, "extra", extra);
    send_line(((struct execution *)context)->request, line);
    arena_release(mark);
}

/* Node gives up on a body that is silent for five minutes. */
static void on_tick(void *context)
{
    struct execution *execution = context;

    if (++execution->ticks % KEEPALIVE_TICKS == 0)
        send_line(execution->request, line_of("keepalive"));
}

static void send_error(struct http_request *request, const struct cell_error *error)
{
    struct json *line = line_of("error");

    json_set(line, "name", json_string(error->name));
    json_set(line, "value", json_string(error->message ?: ""));
    json_set(line, "traceback", json_string(error->traceback ?: ""));
    send_line(request, line);
}

static void send_count(struct http_request *request, int folder, const struct context *context)
{
    OWNED_FD int file = openat(folder, arena_printf("%s" COUNT_SUFFIX, context->id),
                               O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    struct json *line = line_of("number_of_executions");

    if (file < 0 || fd_write_all(file, ".", 1) < 0)
        return;
    json_set(line, "execution_count", json_int(lseek(file, 0, SEEK_CUR)));
    send_line(request, line);
}

static struct cell_link link_to(const struct lease *lease)
{
    return (struct cell_link){.id = lease->sandbox};
}

static int run_cell(struct execution *execution, const struct lease *lease,
                    const struct cell_request *cell)
{
    struct cell_link link = link_to(lease);
    struct cell_result result;

    if (cell_run(&link, cell, &result) < 0) {
        if (terms_sandbox_ended(lease))
            return 0;
        result = (struct cell_result){
            .error = {"SandboxError", .message = arena_strdup(error_message())}};
    }
    cell_link_close(&link);
    /* A broken stream is how the SDKs learn that the sandbox was killed. */
    if (result.state_lost && terms_sandbox_ended(lease))
        return 0;
    FOR_EACH(notice, result.notices)
        if (!strstr(result.err, *notice))
            on_text(execution, STDERR_FILENO, arena_printf("agentsbx: %s\n", *notice));
    if (result.error.name)
        send_error(execution->request, &result.error);
    send_line(execution->request, line_of("end_of_execution"));
    return http_end(execution->request);
}

int context_execute(struct http_request *request, const struct lease *lease)
{
    OWNED_FD int folder = terms_folder(lease, CONTEXTS);
    const struct json *body = http_read_json(request);
    const char *id = NULL, *language = NULL;
    struct execution execution = {.request = request};
    struct cell_request cell = {
        .env = lease->env,
        .timeout = terms_timeout(0),
        .cancel = &request->fd,
        .cancel_events = POLLRDHUP,
        .on_text = on_text,
        .on_display = on_display,
        .on_tick = on_tick,
        .callback_context = &execution,
    };
    struct context context;

    if (folder < 0)
        return -1;
    if (!body || message_text(body, "code", &cell.code) < 0 ||
        message_text(body, "context_id", &id) < 0 ||
        message_text(body, "language", &language) < 0 ||
        message_variables(body, "env_vars", &cell.env) < 0)
        return refuse(request);
    if (!cell.code || (id && language))
        return http_refuse(request, 400, "give code, and at most one of context_id and language");
    if (id && find_context(folder, id, &context) < 0)
        return refuse(request);
    if (http_begin(request, 200, "application/json", -1) < 0)
        return -1;
    /* As a line, since the JS SDK hides the message of a status. */
    if (!id && default_context(language, &context) < 0) {
        send_error(request,
                   &(struct cell_error){"SandboxError", .message = arena_strdup(error_message())});
        return http_end(request);
    }
    cell.size = strlen(cell.code);
    cell.language = context.language;
    cell.context = context.name;
    cell.cwd = context.cwd;
    send_count(request, folder, &context);
    return run_cell(&execution, lease, &cell);
}

static int list_named(int folder, struct json *list)
{
    string_list names;
    struct context context;

    if (dir_list(folder, ".", &names) < 0)
        return -1;
    FOR_EACH(name, names)
        if (find_context(folder, *name, &context) == 0)
            json_append(list, context_json(&context));
    return 0;
}

int context_list(struct http_request *request, const struct lease *lease)
{
    static const enum cell_language languages[] = {CELL_PYTHON, CELL_JAVASCRIPT};
    OWNED_FD int folder = terms_folder(lease, CONTEXTS);
    const char *cwd = folder < 0 ? NULL : terms_default_cwd(lease);
    struct json *list = json_new(JSON_ARRAY);

    if (!cwd)
        return -1;
    FOR_EACH_IN_ARRAY(language, languages)
        json_append(list, context_json(&(struct context){cell_language_name(*language),
                                                         .language = *language, .cwd = cwd}));
    return list_named(folder, list) < 0 ? -1 : http_respond_json(request, 200, list);
}

/* Absolute, and a folder that exists. NULL on error. */
static const char *resolve_cwd(const struct lease *lease, const char *cwd)
{
    struct guest_link link;
    struct envelope message = {0};
    struct file_entry entry;

    if (terms_start_guest(&link, lease, NULL, WORDS("stat", cwd)) < 0 ||
        guest_next(&link, &message) < 0)
        return NULL;
    guest_close(&link);
    if (file_entry_parse(&message, &entry) == 0 && S_ISDIR(entry.target_mode))
        return entry.path;
    error_as(EINVAL, "%s is not a directory", text_printable(cwd));
    return NULL;
}

int context_create(struct http_request *request, const struct lease *lease)
{
    OWNED_FD int folder = terms_folder(lease, CONTEXTS);
    const struct json *body = http_read_json(request);
    struct json *others = json_new(JSON_ARRAY);
    const char *language = NULL, *cwd = "";
    struct context context;

    if (folder < 0 || list_named(folder, others) < 0)
        return -1;
    if (others->children.count >= CONTEXT_LIMIT)
        return http_refuse(request, 429, "a sandbox may have %d contexts: remove one",
                           CONTEXT_LIMIT);
    if (!body || message_text(body, "language", &language) < 0 ||
        message_text(body, "cwd", &cwd) < 0 || default_context(language, &context) < 0 ||
        !(context.cwd = resolve_cwd(lease, cwd)))
        return refuse(request);
    context.id =
        arena_printf("%08x%08x%08x%08x", arc4random(), arc4random(), arc4random(), arc4random());

    const char *text = json_format(context_json(&context), false);
    if (file_replace(folder, context.id, text, strlen(text), 0600) < 0)
        return -1;
    return http_respond(request, 200, "application/json", text, strlen(text));
}

static int end_context(struct http_request *request, const struct lease *lease, const char *suffix)
{
    OWNED_FD int folder = terms_folder(lease, CONTEXTS);
    const char *rest = text_after(request->path, "/contexts/");
    size_t length = strcspn(rest, "/");
    struct cell_link link = link_to(lease);
    struct context context;

    if (!text_equal(rest + length, suffix))
        return http_refuse(request, 501, "agentsbx does not serve %s",
                           text_printable(request->path));
    if (folder < 0 || find_context(folder, arena_copy(rest, length), &context) < 0)
        return refuse(request);
    if (cell_end_context(&link, context.language, context.name) < 0)
        return -1;
    cell_link_close(&link);
    unlinkat(folder, arena_printf("%s" COUNT_SUFFIX, context.id), 0);
    if (!*suffix)
        unlinkat(folder, context.id, 0);
    return http_respond_json(request, 200, json_new(JSON_NULL));
}

int context_restart(struct http_request *request, const struct lease *lease)
{
    return end_context(request, lease, "/restart");
}

int context_remove(struct http_request *request, const struct lease *lease)
{
    return end_context(request, lease, "");
}

int envd_copy_state(const char *from_folder, const char *to_folder)
{
    OWNED_FD int from =
        open(arena_printf("%s/" CONTEXTS, from_folder), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    string_list names;
    size_t size;

    if (from < 0)
        return errno == ENOENT ? 0 : error_errno("open the contexts in %s", from_folder);

    OWNED_FD int to = dir_make(AT_FDCWD, arena_printf("%s/" CONTEXTS, to_folder), 0700);
    if (to < 0 || dir_list(from, ".", &names) < 0)
        return -1;
    FOR_EACH(name, names) {
        const char *bytes = file_read(from, *name, FILE_LIMIT, &size);

        if (bytes ? file_replace(to, *name, bytes, size, 0600) < 0 : error_number() != ENOENT)
            return -1;
    }
    return 0;
}

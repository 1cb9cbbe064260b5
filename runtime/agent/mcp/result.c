#include "agent/mcp/result.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/mcp/session.h"
#include "agent/mcp/settings.h"
#include "agent/sandbox.h"
#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"

/* Kept outputs lie in the state folder, which is in the host's memory. */
enum { KEPT_COUNT = 16, KEPT_LIMIT = 4 << 20 };
enum { NOTE_LIMIT = 32, PICTURE_COUNT = 8, ALL_PICTURES_LIMIT = 6 << 20 };

static const char *without_nuls(const char *bytes, size_t size)
{
    char *text = arena_copy(bytes, size);

    /* json_format turns a byte that is not UTF-8 into U+FFFD. */
    for (size_t at = 0; at < size; at++)
        if (!text[at])
            text[at] = '\xff';
    return text;
}

void result_text(struct result *result, const char *heading, const char *bytes, size_t size)
{
    if (size && heading)
        LIST_APPEND(result->sections, arena_printf("[%s]", heading));
    if (size)
        LIST_APPEND(result->sections, without_nuls(bytes, size));
}

void result_note(struct result *result, const char *format, ...)
{
    char note[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(note, sizeof(note), format, arguments);
    va_end(arguments);
    if (result->notes.count == NOTE_LIMIT)
        result->notes.count--;
    LIST_APPEND(result->notes, arena_printf("agentsbx: %s", text_printable(note)));
}

void result_picture(struct result *result, const char *mime_type, const char *base64)
{
    struct json *picture = json_new(JSON_OBJECT);
    size_t size = strlen(base64);

    if (result->pictures.count == PICTURE_COUNT || size / 4 * 3 > PICTURE_LIMIT ||
        result->picture_bytes + size > ALL_PICTURES_LIMIT) {
        result_note(result, "a picture is left out: show at most %d in a call, each under %d MiB",
                    PICTURE_COUNT, PICTURE_LIMIT >> 20);
        return;
    }
    json_set(picture, "type", json_string("image"));
    json_set(picture, "mimeType", json_string(mime_type));
    json_set(picture, "data", json_string(base64));
    LIST_APPEND(result->pictures, picture);
    result->picture_bytes += size;
}

const char *picture_type(const char *bytes, size_t size)
{
    if (size < 12)
        return NULL;
    if (memcmp(bytes, "\x89PNG\r\n\x1a\n", 8) == 0)
        return "image/png";
    if (memcmp(bytes, "\xff\xd8\xff", 3) == 0)
        return "image/jpeg";
    if (memcmp(bytes, "GIF87a", 6) == 0 || memcmp(bytes, "GIF89a", 6) == 0)
        return "image/gif";
    return memcmp(bytes, "RIFF", 4) == 0 && memcmp(bytes + 8, "WEBP", 4) == 0 ? "image/webp" : NULL;
}

/* The start of the UTF-8 character that holds the byte at `at`. */
static size_t character_start(const char *bytes, size_t size, size_t at)
{
    for (int steps = 0; steps < 3 && at > 0 && at < size && (bytes[at] & 0xc0) == 0x80; steps++)
        at--;
    return at < size ? at : size;
}

size_t result_page(struct result *result, const char *bytes, size_t size, size_t offset)
{
    size_t start = character_start(bytes, size, offset);
    size_t end = character_start(bytes, size, start + PAGE_SIZE_LIMIT);

    result_text(result, NULL, bytes + start, end - start);
    return end;
}

static const char *kept_path(unsigned serial)
{
    const char *folder = sandbox_folder(settings.id);

    return folder ? arena_printf("%s/" OUTPUT_ID_PREFIX "%u", folder, serial) : NULL;
}

const char *result_kept(const char *id, size_t *size)
{
    uint64_t serial;
    const char *path = text_to_uint(text_after(id, OUTPUT_ID_PREFIX), UINT32_MAX, &serial) < 0
                           ? NULL
                           : kept_path((unsigned)serial);
    const char *text = path ? file_read(AT_FDCWD, path, KEPT_LIMIT, size) : NULL;

    if (!text)
        error_new("%.64s is not kept: only the last %d long outputs are, until a rollback. Run "
                  "the call again",
                  id, KEPT_COUNT);
    return text;
}

/* Returns what to tell the model. */
static const char *keep(const char *text, size_t size, size_t offset)
{
    unsigned serial = session_serial();
    const char *path = kept_path(serial);

    if (!path || file_replace(AT_FDCWD, path, text, character_start(text, size, KEPT_LIMIT), 0600))
        return "write such output to a file, and search that";
    if (serial > KEPT_COUNT)
        unlink(kept_path(serial - KEPT_COUNT) ?: "");
    return arena_printf("for %s, call process with id \"" OUTPUT_ID_PREFIX
                        "%u\", action \"read\" and offset %zu",
                        size > KEPT_LIMIT ? "the first 4 MiB" : "them", serial, offset);
}

static const char *head_and_tail(const char *text)
{
    size_t size = strlen(text);

    if (size <= PAGE_SIZE_LIMIT)
        return text;

    size_t head = character_start(text, size, PAGE_SIZE_LIMIT / 2);
    size_t tail = character_start(text, size, size - PAGE_SIZE_LIMIT / 2);
    return arena_printf("%.*s\n[agentsbx: %zu bytes are left out here: %s]\n%s", (int)head, text,
                        tail - head, keep(text, size, head), text + tail);
}

/* Each starts on a line of its own. */
static const char *join_lines(string_list parts)
{
    string_list pieces = {0};

    FOR_EACH(part, parts) {
        if (pieces.count && !text_ends_with(pieces.items[pieces.count - 1], "\n"))
            LIST_APPEND(pieces, "\n");
        if (**part)
            LIST_APPEND(pieces, *part);
    }
    return pieces.count ? text_join(pieces, "") : "";
}

struct json *result_json(struct result *result)
{
    struct json *object = json_new(JSON_OBJECT), *text = json_new(JSON_OBJECT);
    struct json *content = json_set(object, "content", json_new(JSON_ARRAY));
    string_list parts = {0};

    LIST_APPEND(parts, head_and_tail(join_lines(result->sections)));
    FOR_EACH(note, result->notes)
        LIST_APPEND(parts, *note);

    /* Models' APIs refuse an empty text. */
    const char *all = join_lines(parts);
    json_set(text, "type", json_string("text"));
    json_set(text, "text", json_string(all[strspn(all, " \t\r\n")] ? all : "(no output)"));
    if (*all || !result->pictures.count)
        json_append(content, text);
    FOR_EACH(picture, result->pictures)
        json_append(content, *picture);
    json_set(object, "isError", json_bool(result->failed));
    return object;
}

struct json *result_of_error(const char *message)
{
    struct result result = {.failed = true};

    result_note(&result, "%s", message);
    return result_json(&result);
}

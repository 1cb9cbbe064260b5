#include <string.h>

#include "agent/files.h"
#include "agent/mcp/foreground.h"
#include "agent/mcp/settings.h"
#include "base/arena.h"
#include "base/base64.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"

enum { EDIT_LIMIT = 16 << 20 };

#define PATH_PARAMETER \
    { \
        "path", "string", "In the sandbox: absolute, or from the working directory", \
            .required = true \
    }

static const char *path_of(const struct tool_call *call)
{
    const char *path = argument_text(call, "path");

    if (!*path) {
        error_new("path is empty");
        return NULL;
    }
    return *path == '-' ? arena_printf("./%s", path) : path;
}

static const char *load(const char *path, size_t limit, size_t *size)
{
    OWNED_FD int file = sandbox_file_open(settings.id, NULL, path, limit);

    return file < 0 ? NULL : file_read_fd(file, limit, size);
}

static int store(const char *path, const char *bytes, size_t size)
{
    OWNED_FD int input = input_from(bytes, size);

    return input < 0 ? -1 : sandbox_file_write(settings.id, NULL, path, input);
}

/* The cap or redaction may have damaged what `cat` gave. */
static int read_picture(struct tool_call *call, const char *path)
{
    size_t size;
    const char *bytes = load(path, PICTURE_LIMIT, &size);

    if (!bytes && error_number() == EFBIG)
        return error_new("%s is over %d MiB: save a smaller copy, and read that", path,
                         PICTURE_LIMIT >> 20);
    if (!bytes)
        return -1;
    if (!picture_type(bytes, size))
        return error_new("%s changed as it was read: read it again", path);
    result_picture(&call->result, picture_type(bytes, size), base64_encode(bytes, size));
    return 0;
}

/* Text is a command's output, so that the policy's cap and redaction hold for it. */
static int read_file(struct tool_call *call)
{
    static const char script[] =
        "[ -f \"$1\" ] || [ ! -e \"$1\" ] || "
        "{ echo \"$1 is not a plain file\" >&2; exit 1; }; exec cat \"$1\"";
    const char *path = path_of(call);
    const struct json *record =
        path ? foreground_run(call, WORDS("sh", "-c", script, "sh", path), settings.usual_call, -1)
             : NULL;
    size_t size;

    if (!record)
        return -1;

    const char *bytes = command_output(record, "stdout", &size);
    if (picture_type(bytes, size))
        return read_picture(call, path);
    if (memchr(bytes, '\0', size))
        return error_new("%s is neither text nor a PNG, JPEG, GIF or WebP picture: examine it "
                         "with run or run_code",
                         path);
    foreground_report(call, record);
    return 0;
}

static int write_file(struct tool_call *call)
{
    const char *path = path_of(call), *content = argument_text(call, "content");

    if (!path || store(path, content, strlen(content)) < 0)
        return -1;
    result_note(&call->result, "wrote %zu bytes to %s", strlen(content), path);
    return 0;
}

static int edit_file(struct tool_call *call)
{
    const char *old = argument_text(call, "old"), *new = argument_text(call, "new");
    const char *path = path_of(call);
    size_t size, old_size = strlen(old), new_size = strlen(new);

    if (!old_size)
        return error_new("old is empty: to make a file, use write_file");

    const char *bytes = path ? load(path, EDIT_LIMIT, &size) : NULL;
    if (!bytes)
        return -1;

    const char *match = memmem(bytes, size, old, old_size);
    if (!match)
        return error_new("%s does not hold that text: read it again, and copy old exactly%s", path,
                         strstr(bytes, "\r\n") ? ". Its lines end with \\r\\n" : "");

    size_t before = (size_t)(match - bytes), after = size - before - old_size;
    if (memmem(match + 1, size - before - 1, old, old_size))
        return error_new(
            "%s holds that text more than once: add the lines around it to old and new", path);

    char *edited = arena_alloc(before + new_size + after);
    memcpy(mempcpy(mempcpy(edited, bytes, before), new, new_size), match + old_size, after);
    if (store(path, edited, before + new_size + after) < 0) {
        /* On a full disk the write may have cut the file short. */
        const struct error cause = error_save();

        store(path, bytes, size);
        error_restore(&cause);
        return -1;
    }
    result_note(&call->result, "edited %s", path);
    return 0;
}

static const char *describe_read(void)
{
    return "Read a text file, or look at a PNG, JPEG, GIF or WebP picture of up to 3 MiB. Of more "
           "than 32 KiB of text you get the start and the end, and an id for the process tool.";
}

static const char *describe_write(void)
{
    return "Create or overwrite a text file, and make the folders above it. Outside the workspace, "
           "/tmp and the home folder, the sandbox may be read-only.";
}

static const char *describe_edit(void)
{
    return "Replace one piece of text in a file. `old` must occur exactly once, white space "
           "included; otherwise nothing changes.";
}

const struct tool mcp_tool_read_file = {
    .name = "read_file",
    .title = "Read a file",
    .describe = describe_read,
    .parameters = (const struct parameter[]){PATH_PARAMETER, {0}},
    .read_only = true,
    .lane = LANE_FILES,
    .run = read_file,
};

const struct tool mcp_tool_write_file = {
    .name = "write_file",
    .title = "Write a file",
    .describe = describe_write,
    .parameters =
        (const struct parameter[]){
            PATH_PARAMETER,
            {"content", "string", "The whole text of the file", .required = true},
            {0},
        },
    .lane = LANE_FILES,
    .run = write_file,
};

const struct tool mcp_tool_edit_file = {
    .name = "edit_file",
    .title = "Edit a file",
    .describe = describe_edit,
    .parameters =
        (const struct parameter[]){
            PATH_PARAMETER,
            {"old", "string", "The text to replace", .required = true},
            {"new", "string", "What takes its place", .required = true},
            {0},
        },
    .lane = LANE_FILES,
    .run = edit_file,
};

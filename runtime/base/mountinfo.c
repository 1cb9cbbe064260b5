#include "base/mountinfo.h"

#include <string.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"

enum { MOUNTINFO_LIMIT = 64 << 20 };
enum { DEVICE_FIELD = 2, ROOT_FIELD, POINT_FIELD, OPTIONS_FIELD, FIRST_TAG_FIELD };

/* The kernel writes spaces, commas and the like as \NNN. */
static const char *unescape(const char *field)
{
    char *plain = arena_strdup(field), *end = plain;

    for (; *field; end++) {
        if (*field == '\\' && strspn(field + 1, "01234567") >= 3) {
            *end = (char)((field[1] - '0') << 6 | (field[2] - '0') << 3 | (field[3] - '0'));
            field += 4;
        } else {
            *end = *field++;
        }
    }
    *end = '\0';
    return plain;
}

static int parse_line(const char *line, struct mountinfo *mount)
{
    string_list fields = text_split(line, " ");
    size_t dash = FIRST_TAG_FIELD;

    for (; dash < fields.count && !text_equal(fields.items[dash], "-"); dash++)
        mount->shared |= text_after(fields.items[dash], "shared:") != NULL;
    if (dash + 2 >= fields.count)
        return error_new("cannot read the line \"%s\"", line);
    mount->root = unescape(fields.items[ROOT_FIELD]);
    mount->point = unescape(fields.items[POINT_FIELD]);
    mount->options = text_split(fields.items[OPTIONS_FIELD], ",");
    mount->type = fields.items[dash + 1];
    mount->source = dash + 3 < fields.count ? unescape(fields.items[dash + 2]) : "";
    mount->device = fields.items[DEVICE_FIELD];
    mount->super_options = text_split(fields.items[fields.count - 1], ",");
    FOR_EACH(option, mount->super_options)
        *option = unescape(*option);
    return 0;
}

int mountinfo_read(int dir, const char *path, mountinfo_list *mounts)
{
    const char *text = file_read(dir, path, MOUNTINFO_LIMIT, NULL);
    mountinfo_list found = {0};

    if (!text)
        return -1;
    string_list lines = text_split(text, "\n");
    FOR_EACH(line, lines) {
        struct mountinfo mount = {0};

        if (parse_line(*line, &mount) < 0)
            return error_wrap("%s", path);
        LIST_APPEND(found, mount);
    }
    *mounts = found;
    return 0;
}

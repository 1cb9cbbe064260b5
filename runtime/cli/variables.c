#include "cli/variables.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* execve takes no longer string (MAX_ARG_STRLEN), and about 2 MiB in all. */
enum { VARIABLE_LIMIT = 128 << 10, FILE_LIMIT = 1 << 20 };

int variables_add(string_list *env, const char *text)
{
    size_t name_length = strcspn(text, "=");

    if (name_length == 0)
        return error_new("a variable has no name: write NAME=VALUE");
    if (strlen(text) >= VARIABLE_LIMIT)
        return error_new("a variable is over the kernel's limit of 128KiB: pass it as a file");
    if (text[name_length])
        LIST_APPEND(*env, text);
    else if (getenv(text))
        LIST_APPEND(*env, arena_printf("%s=%s", text, getenv(text)));
    return 0;
}

static bool is_utf8(const char *line)
{
    for (size_t size = strlen(line), length; size > 0; line += length, size -= length)
        if (!(length = text_utf8_length(line, size)))
            return false;
    return true;
}

/* Files for dotenv or a shell look the same, and mean something else by these. */
static void warn_of_shell_syntax(const char *line)
{
    int name_length = (int)strcspn(line, "=");
    const char *value = line + name_length + (line[name_length] == '=');
    bool quoted = (*value == '"' || *value == '\'') && strchr(value + 1, *value);

    if (quoted || strstr(value, " #"))
        log_warning("--env-file: as in Docker, the %s of %.*s: remove %s if that is not meant",
                    quoted ? "quotes are part of the value" : "text after # is part of the value",
                    name_length, line, quoted ? "them" : "it");
}

static int add_line(string_list *env, char *line)
{
    if (text_ends_with(line, "\r"))
        line[strlen(line) - 1] = '\0';
    line += strspn(line, " \t");
    if (strchr(line, '\r'))
        return error_new("it holds a carriage return: end each line with a line feed");
    if (!*line || *line == '#')
        return 0;
    if (!is_utf8(line))
        return error_new("it is not UTF-8: save the file as UTF-8");
    if (text_after(line, "export "))
        return error_new("it starts with \"export\": write NAME=VALUE alone");
    if (strcspn(line, " \t") < strcspn(line, "="))
        return error_new("its name holds a space: write NAME=VALUE, all on one line");
    warn_of_shell_syntax(line);
    return variables_add(env, line);
}

int variables_add_file(string_list *env, const char *path)
{
    size_t size, number = 1;
    char *text = file_read(AT_FDCWD, path, FILE_LIMIT, &size);

    if (!text)
        return -1;
    if (strlen(text) != size)
        return error_new("%s holds a NUL byte, as UTF-16 does: save it as UTF-8", path);
    if (text_after(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    for (char *line; (line = strsep(&text, "\n")); number++)
        if (add_line(env, line) < 0)
            return error_wrap("%s, line %zu", path, number);
    return 0;
}

int variables_add_environ(string_list *env, const char *path)
{
    size_t size;
    const char *text = file_read(AT_FDCWD, path, FILE_LIMIT, &size);

    if (!text)
        return -1;
    for (size_t at = 0; at < size; at += strlen(text + at) + 1) {
        if (!strchr(text + at, '='))
            return error_new("%s has no NAME=VALUE at byte %zu", path, at);
        if (variables_add(env, text + at) < 0)
            return -1;
    }
    return 0;
}

static int compare_names(const void *left, const void *right)
{
    return strncmp(left, right, strcspn(left, "=") + 1);
}

static void keep(void *name)
{
    (void)name;
}

string_list variables_without_repeats(string_list env)
{
    string_list kept = {0};
    void *last = NULL;

    for (size_t i = env.count; i-- > 0;)
        tsearch(env.items[i], &last, compare_names);
    FOR_EACH(variable, env) {
        const char *const *found = tfind(*variable, &last, compare_names);

        if (!found || *found == *variable)
            LIST_APPEND(kept, *variable);
    }
    tdestroy(last, keep);
    return kept;
}

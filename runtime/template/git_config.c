#include "template/git_config.h"

#include <ctype.h>
#include <fnmatch.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/safepath.h"
#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r"

enum { FILE_LIMIT = 1 << 20, SECTION_LIMIT = 4096 };

const char *git_read_file(const char *path)
{
    if (faccessat(AT_FDCWD, path, F_OK, 0) < 0)
        return NULL;

    OWNED_FD int proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    OWNED_FD int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return safepath_read(proc, root, path, FILE_LIMIT);
}

/* Each take_ function moves `*at` past what it returns, and returns NULL at a syntax error. */

static char *take_name(const char **at, const char *punctuation)
{
    size_t length = 0;

    while (isalnum((unsigned char)(*at)[length]) ||
           ((*at)[length] && strchr(punctuation, (*at)[length])))
        length++;
    char *name = arena_copy(*at, length);
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    *at += length;
    *at += strspn(*at, BLANKS);
    return length ? name : NULL;
}

/* [section] or [section "subsection"], after the bracket. */
static const char *take_section(const char **at)
{
    const char *name = take_name(at, "-.");
    char subsection[SECTION_LIMIT] = "";
    size_t length = 0;

    if (**at == '"') {
        subsection[length++] = '.';
        for (++*at; **at != '"'; subsection[length++] = *(*at)++) {
            *at += **at == '\\';
            if (!**at || **at == '\n' || length + 1 == sizeof(subsection))
                return NULL;
        }
        ++*at;
    }
    if (!name || strlen(name) > SECTION_LIMIT || **at != ']')
        return NULL;
    ++*at;
    return arena_printf("%s%s", name, subsection);
}

/* After the equals sign. `value` has room for the rest of the file. */
static const char *take_value(const char **at, char *value)
{
    static const char escapes[] = "nt\"\\b", meanings[] = "\n\t\"\\\b";
    size_t length = 0, kept = 0;
    bool quoted = false;

    for (; **at && **at != '\n' && (quoted || !strchr("#;", **at)); ++*at) {
        if (**at == '"') {
            quoted = !quoted;
        } else if (text_after(*at, "\\\n") || text_after(*at, "\\\r\n")) {
            *at = strchr(*at, '\n');
        } else if (**at == '\\') {
            const char *escape = *++*at ? strchr(escapes, **at) : NULL;

            if (!escape)
                return NULL;
            value[length++] = meanings[escape - escapes];
        } else if (quoted || !strchr(BLANKS, **at)) {
            value[length++] = **at;
        } else {
            value[length] = **at;
            length += length > 0;
            continue;
        }
        kept = length;
    }
    return quoted ? NULL : arena_copy(value, kept);
}

const char *git_config_path(const struct git_config *config, const char *base, const char *value)
{
    if (config->home && text_after(value, "~/"))
        return arena_printf("%s%s", config->home, value + 1);
    return path_under(base, value);
}

/* Without FNM_PATHNAME a star crosses slashes, as git's two stars do. */
static bool condition_holds(const struct git_config *config, const char *folder, const char *key)
{
    const char *condition = arena_copy(key, strlen(key) - strlen(".path"));
    const char *folded = text_after(condition, "includeif.gitdir/i:");
    const char *pattern = folded ?: text_after(condition, "includeif.gitdir:");

    if (!pattern || !config->git_folder)
        return false;
    pattern = text_after(pattern, "./") ? path_under(folder, pattern + 2)
                                        : git_config_path(config, "*", pattern);
    return fnmatch(arena_printf("%s%s", pattern, text_ends_with(pattern, "/") ? "*" : ""),
                   config->git_folder, folded ? FNM_CASEFOLD : 0) == 0;
}

static void add_entry(struct git_config *config, const char *folder, struct pair entry)
{
    LIST_APPEND(config->entries, entry);
    if (text_equal(entry.key, "include.path") ||
        (text_after(entry.key, "includeif.") && text_ends_with(entry.key, ".path") &&
         (config->every_include || condition_holds(config, folder, entry.key))))
        git_config_read(config, git_config_path(config, folder, entry.value));
}

void git_config_read(struct git_config *config, const char *path)
{
    if (config->files.count >= GIT_CONFIG_FILE_LIMIT)
        return;
    LIST_APPEND(config->files, path);
    git_config_parse(config, dirname(arena_strdup(path)), git_read_file(path) ?: "");
}

void git_config_parse(struct git_config *config, const char *folder, const char *text)
{
    const char *at = text_after(text, BYTE_ORDER_MARK) ?: text, *section = "";
    char *room = arena_alloc(strlen(at) + 1);
    /* Each key repeats its section, which a hostile file could make long. */
    size_t budget = FILE_LIMIT;

    while (section && *(at += strspn(at, BLANKS "\n"))) {
        if (*at == '#' || *at == ';') {
            at = strchrnul(at, '\n');
        } else if (*at == '[') {
            at++;
            section = take_section(&at);
        } else {
            const char *name = take_name(&at, "-"), *value = "true";

            if (name && *at == '=') {
                at++;
                value = take_value(&at, room);
            }
            if (!name || !value || budget <= strlen(section))
                return;
            budget -= strlen(section) + 1;
            add_entry(config, folder, (struct pair){arena_printf("%s.%s", section, name), value});
        }
    }
}

const char *git_config_get(const struct git_config *config, const char *key)
{
    for (size_t i = config->entries.count; i-- > 0;)
        if (text_equal(config->entries.items[i].key, key))
            return config->entries.items[i].value;
    return NULL;
}

static const char *escaped(const char *value)
{
    char *text = arena_array(strlen(value) + 1, 2), *end = text;

    for (; *value; value++) {
        if (strchr("\"\\\n", *value))
            *end++ = '\\';
        *end++ = *value == '\n' ? (char)'n' : *value;
    }
    return text;
}

const char *git_config_format(string_map entries)
{
    string_list lines = {0};

    FOR_EACH(entry, entries) {
        char *name = arena_strdup(entry->key);
        const char *section = strsep(&name, ".");

        LIST_APPEND(lines,
                    arena_printf("[%s]\n\t%s = \"%s\"\n", section, name, escaped(entry->value)));
    }
    return text_join(lines, "");
}

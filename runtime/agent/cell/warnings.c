#include "agent/cell/warnings.h"

#include <ctype.h>
#include <string.h>

#include "base/arena.h"

enum { PYTHON = 1 << CELL_PYTHON, JAVASCRIPT = 1 << CELL_JAVASCRIPT, BOTH = PYTHON | JAVASCRIPT };

/* One that ends in "(" is a call of a built-in, and so does not count after a dot. One in quotes is
 * a Node module. A "*" stands for the rest of a name. */
static const struct construct {
    const char *kind, *word;
    unsigned languages;
} constructs[] = {
    {"process", "subprocess", PYTHON},
    {"process", "multiprocessing", PYTHON},
    {"process", "os.system", PYTHON},
    {"process", "os.popen", PYTHON},
    {"process", "os.fork*", PYTHON},
    {"process", "os.exec*", PYTHON},
    {"process", "os.spawn*", PYTHON},
    {"process", "os.posix_spawn*", PYTHON},
    {"process", "pty", PYTHON},
    {"process", "child_process", JAVASCRIPT},
    {"process", "'cluster'", JAVASCRIPT},
    {"socket", "socket", PYTHON},
    {"socket", "socketserver", PYTHON},
    {"socket", "urllib.request", PYTHON},
    {"socket", "http.client", PYTHON},
    {"socket", "http.server", PYTHON},
    {"socket", "import requests", PYTHON},
    {"socket", "httpx", PYTHON},
    {"socket", "aiohttp", PYTHON},
    {"socket", "'net'", JAVASCRIPT},
    {"socket", "'dgram'", JAVASCRIPT},
    {"socket", "'tls'", JAVASCRIPT},
    {"socket", "'http'", JAVASCRIPT},
    {"socket", "'https'", JAVASCRIPT},
    {"socket", "fetch(", JAVASCRIPT},
    {"socket", "WebSocket", JAVASCRIPT},
    {"eval", "eval(", BOTH},
    {"eval", "exec(", PYTHON},
    {"eval", "compile(", PYTHON},
    {"eval", "__import__", PYTHON},
    {"eval", "Function(", JAVASCRIPT},
    {"eval", "'vm'", JAVASCRIPT},
    {"ctypes", "ctypes", PYTHON},
    {"ctypes", "cffi", PYTHON},
    {"ctypes", "process.dlopen", JAVASCRIPT},
    {"ctypes", "process.binding", JAVASCRIPT},
};

static bool is_in_name(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$';
}

static bool is_quote(char byte)
{
    return byte == '\'' || byte == '"' || byte == '`';
}

/* `at` is the start of a name in the code, which ends in a NUL. */
static bool matches(const char *word, char before, const char *at)
{
    bool module = *word == '\'';
    size_t length = strcspn(word + module, "'(*");

    if (strncmp(at, word + module, length) != 0)
        return false;
    at += length;
    if (module)
        return (is_quote(before) || before == ':') && is_quote(*at);
    if (word[length] == '(')
        return before != '.' && at[strspn(at, " \t")] == '(';
    return word[length] == '*' || !is_in_name(*at);
}

/* U+202A to U+202E and U+2066 to U+2069 make code read otherwise than it runs. */
static unsigned bidi_control(const unsigned char *at)
{
    if (at[0] != 0xe2 || (at[1] != 0x80 && at[1] != 0x81) || (at[2] & 0xc0) != 0x80)
        return 0;
    unsigned point = 0x2000 | (at[1] & 0x3fU) << 6 | (at[2] & 0x3fU);

    return (point >= 0x202a && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069) ? point : 0;
}

static void add(struct json *warnings, const char *kind, const char *construct, size_t line)
{
    struct json *warning = json_append(warnings, json_new(JSON_OBJECT));

    json_set(warning, "kind", json_string(kind));
    json_set(warning, "construct", json_string(construct));
    json_set(warning, "line", json_uint(line));
}

struct json *cell_warnings(enum cell_language language, const char *code, size_t size)
{
    struct json *warnings = json_new(JSON_ARRAY);
    bool found[ARRAY_SIZE(constructs)] = {0}, bidi = false, shell = language != CELL_PYTHON;
    bool line_is_blank = true;
    size_t line = 1;
    char before = '\n';

    for (const char *at = arena_copy(code, size); *at; before = *at++) {
        unsigned control = bidi ? 0 : bidi_control((const unsigned char *)at);

        if (control)
            add(warnings, "bidi", arena_printf("U+%04X", control), line);
        bidi |= control != 0;
        if (!shell && line_is_blank && ((*at == '!' && at[1] != '=') || !strncmp(at, "%pip", 4))) {
            add(warnings, "process", *at == '!' ? "!command" : "%pip", line);
            shell = true;
        }
        line += *at == '\n';
        line_is_blank = *at == '\n' || (line_is_blank && isblank((unsigned char)*at));
        for (size_t i = 0; is_in_name(*at) && !is_in_name(before) && i < ARRAY_SIZE(found); i++) {
            const char *word = constructs[i].word, *name = word + (*word == '\'');

            if (*name != *at || found[i] || !(constructs[i].languages & 1U << language) ||
                !matches(word, before, at))
                continue;
            found[i] = true;
            add(warnings, constructs[i].kind, arena_copy(name, strcspn(name, "'(*")), line);
        }
    }
    return warnings;
}

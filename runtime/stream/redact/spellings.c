#include "stream/redact/spellings.h"

#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "stream/redact/discover.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Shorter values, such as True or v1, are all over ordinary text. */
enum { SHORTEST_STRONG = 6 };
/* The most bytes that a quoting makes of one. */
enum { GROWTH = 6 };

struct quoting {
    const char *backslashed; /* characters that get a backslash */
    const char *named;       /* control characters that become \n and the like */
    const char *number;      /* the format for other control characters, if they change */
    const char *numbered;    /* further characters that take that format */
    enum { HIGH_KEPT, HIGH_NUMBERED, HIGH_UTF16 } high; /* what becomes of bytes beyond ASCII */
    char from;                                          /* a character that becomes `to` */
    const char *to;
};

#define JSON .named = "\b\f\n\r\t", .number = "\\u%04x"
#define PYTHON .named = "\n\r\t", .number = "\\x%02x", .numbered = "\x7f"
#define ANSI_C .named = "\a\b\f\n\r\t\v\033", .number = "\\%03o", .numbered = "\x7f"

static const struct quoting json = {"\"\\", JSON};
static const struct quoting quotings[] = {
    {.from = '\n', .to = "\r\n"}, /* a terminal */
    {"\"\\", JSON},
    {"\"\\", JSON, .numbered = "\x7f"},                     /* jq */
    {"\"\\", JSON, .numbered = "\x7f", .high = HIGH_UTF16}, /* Python's json */
    {"\"\\", JSON, .numbered = "<>&"},                      /* Go */
    {"\"\\/", JSON, .high = HIGH_UTF16},                    /* PHP */
    {"\\", PYTHON},                                         /* repr, within either quote */
    {"\\'", PYTHON},
    {"\\", PYTHON, .high = HIGH_NUMBERED}, /* repr of bytes */
    {"\\'", PYTHON, .high = HIGH_NUMBERED},
    {.backslashed = "\"\\$`"},                   /* bash's export -p */
    {.from = '\'', .to = "'\\''"},               /* bash's set */
    {.from = '\'', .to = "'\"'\"'"},             /* dash, busybox and shlex.quote */
    {"\\'", ANSI_C},                             /* bash's $'...' */
    {"\\'", ANSI_C, .high = HIGH_NUMBERED},      /* the same in the C locale */
    {.backslashed = " !\"$&'()*,;<>?[\\]^`{|}"}, /* bash's printf %q */
    {.number = "%%%02X",                         /* a URL */
     .numbered = " !\"#$%&'()*+,/:;<=>?@[\\]^`{|}\x7f",
     .high = HIGH_NUMBERED},
};

static bool has(const char *set, char character)
{
    return set && strchr(set, character);
}

/* Writes the character at the start of the text as JSON's \u escapes, and returns its length.
 * Python reads a stray byte as a lone surrogate. */
static size_t put_utf16(char **end, const char *text)
{
    size_t length = text_utf8_length(text, strnlen(text, 4));
    unsigned code = (unsigned char)*text;

    code = length ? code & (0x7fU >> length) : 0xdc00 + code;
    for (size_t i = 1; i < length; i++)
        code = code << 6 | (text[i] & 0x3f);
    if (code > 0xffff) {
        *end += sprintf(*end, "\\u%04x", 0xd7c0 + (code >> 10));
        code = 0xdc00 + (code & 0x3ff);
    }
    *end += sprintf(*end, "\\u%04x", code);
    return length ?: 1;
}

static char *quote(const struct quoting *quoting, const char *text)
{
    static const char controls[] = "\a\b\f\n\r\t\v\033", letters[] = "abfnrtvE";
    char *quoted = arena_array(strlen(text) + 1, GROWTH), *end = quoted;

    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;

        if (*text == quoting->from)
            end = stpcpy(end, quoting->to);
        else if (has(quoting->backslashed, *text))
            end += sprintf(end, "\\%c", byte);
        else if (has(quoting->named, *text))
            end += sprintf(end, "\\%c", letters[strchr(controls, byte) - controls]);
        else if (byte >= 0x80 && quoting->high == HIGH_UTF16)
            text += put_utf16(&end, text) - 1;
        else if (quoting->number && (byte < ' ' || has(quoting->numbered, *text) ||
                                     (byte >= 0x80 && quoting->high == HIGH_NUMBERED)))
            end += sprintf(end, quoting->number, byte);
        else
            *end++ = *text;
    }
    return quoted;
}

/* dash and busybox put a whole run of apostrophes in one pair of double quotes, and open no single
 * quote after the last. */
static const char *quote_as_dash(const char *text)
{
    char *quoted = arena_array(strlen(text) + 1, GROWTH), *end = quoted;

    while (*text) {
        int run = (int)strspn(text, "'");

        if (run)
            end += sprintf(end, "'\"%.*s\"%s", run, text, text[run] ? "'" : "");
        else
            *end++ = *text;
        text += run ?: 1;
    }
    return quoted;
}

static void add_form(string_list *forms, const char *form)
{
    if (!text_listed(*forms, form))
        LIST_APPEND(*forms, form);
}

static string_list forms_of(const char *value)
{
    string_list forms = {0};

    add_form(&forms, value);
    if (!value[strspn(value, DIGITS LOWER UPPER "_.-")])
        return forms;
    FOR_EACH_IN_ARRAY(quoting, quotings)
        add_form(&forms, quote(quoting, value));
    add_form(&forms, quote_as_dash(value));
    /* A JSON document as the text of a JSON reply. */
    add_form(&forms, quote(&json, quote(&json, value)));
    return forms;
}

static bool is_weak(const char *value)
{
    size_t length = strlen(value);

    return length < SHORTEST_STRONG || (length < WEAK_LENGTH && (strspn(value, DIGITS) == length ||
                                                                 strspn(value, LOWER) == length ||
                                                                 strspn(value, UPPER) == length));
}

struct listener {
    spelling_sink *sink;
    void *context;
};

static void tell(struct listener to, const char *before, const char *value, const char *after)
{
    struct arena_block *mark = arena_mark();
    string_list forms = forms_of(value);

    FOR_EACH(form, forms)
        to.sink(to.context, &(struct spelling){arena_printf("%s%s%s", before, *form, after),
                                               strlen(before), strlen(after)});
    arena_release(mark);
}

/* NAME=value, "NAME": "value", ('NAME', 'value') and the like. */
static void tell_beside_name(struct listener to, const char *name, const char *value)
{
    static const char *const quotes[] = {"", "\"", "'", "\\\""};
    static const char *const links[] = {"=", " = ", ":", ": ", ", ", " => ", " is ", " ", "\t"};

    FOR_EACH_IN_ARRAY(closing, quotes)
        FOR_EACH_IN_ARRAY(link, links)
            FOR_EACH_IN_ARRAY(opening, quotes)
                tell(to, arena_printf("%s%s%s%s", name, *closing, *link, *opening), value, "");
}

static void tell_lines(struct listener to, const char *value)
{
    string_list lines = text_split(value, "\r\n");

    FOR_EACH(line, lines)
        if (lines.count > 1 && !is_weak(text_trim(*line)))
            tell(to, "", text_trim(*line), "");
}

void spellings_of(const char *secret, spelling_sink *sink, void *context)
{
    const struct listener to = {sink, context};
    const char *value = strchr(secret, '\n');

    /* An entry that a full disk cut short may lack it. */
    if (!value || value == secret || !value[1])
        return;
    struct arena_block *mark = arena_mark();
    const char *label = arena_copy(secret + 1, (size_t)(value++ - secret - 1));

    if (*secret != SECRET_GUESS && !is_weak(value)) {
        tell(to, "", value, "");
        tell_lines(to, value);
    } else if (*secret == SECRET_PASSWORD) {
        tell(to, arena_printf("/%s:", label), value, "@");
    } else if (*label) {
        tell_beside_name(to, label, value);
    }
    arena_release(mark);
}

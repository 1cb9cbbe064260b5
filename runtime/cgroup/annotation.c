/* org.systemd.property.NAME annotations. Values are GVariant text, of the types that units have:
 * true, 5, uint64 5, 'text' and ['one', 'two']. */
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "cgroup/property.h"

#define PREFIX "org.systemd.property."
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define SECONDS_LIMIT 1e12

static const struct integer_type {
    const char *word, *type;
    int64_t min;
    uint64_t max;
} integer_types[] = {
    {"byte ", "y", 0, UINT8_MAX},    {"int16 ", "n", INT16_MIN, INT16_MAX},
    {"uint16 ", "q", 0, UINT16_MAX}, {"int32 ", "i", INT32_MIN, INT32_MAX},
    {"uint32 ", "u", 0, UINT32_MAX}, {"int64 ", "x", INT64_MIN, INT64_MAX},
    {"uint64 ", "t", 0, UINT64_MAX}, {"", "i", INT32_MIN, INT32_MAX},
};

static int parse_integer(const char *text, struct property *property)
{
    FOR_EACH_IN_ARRAY(kind, integer_types) {
        const char *digits =
            text_after(text, kind->word) ?: text_after(text, arena_printf("@%s ", kind->type));
        int64_t number = 0;

        if (!digits)
            continue;
        property->type = kind->type;
        if (kind->min == 0)
            return text_to_uint(text_trim(digits), kind->max, &property->number);
        int result = text_to_int(text_trim(digits), kind->min, (int64_t)kind->max, &number);
        property->number = (uint64_t)number;
        return result;
    }
    return -1;
}

/* Returns what follows the quoted string and any spaces, or NULL. */
static const char *parse_string(const char *text, string_list *strings)
{
    char quote = *text++, *plain = arena_alloc(strlen(text - 1) + 1);

    if (quote != '\'' && quote != '"')
        return NULL;
    for (char *end = plain; *text != quote; *end++ = *text++) {
        if (*text == '\\' && !strchr("\\'\"", *++text))
            return NULL;
        if (!*text)
            return NULL;
    }
    LIST_APPEND(*strings, plain);
    return text + 1 + strspn(text + 1, " ");
}

static int parse_strings(const char *text, string_list *strings)
{
    text += strspn(text, " ");
    while (text && *text != ']') {
        text = parse_string(text, strings);
        if (text && *text == ',')
            text += 1 + strspn(text + 1, " ");
        else if (text && *text != ']')
            return -1;
    }
    return text_equal(text, "]") ? 0 : -1;
}

static int parse_value(const char *text, struct property *property)
{
    const char *items = text_after(text, "[") ?: text_after(text, "@as [");

    if (text_equal(text, "true") || text_equal(text, "false")) {
        *property = property_number(property->name, "b", *text == 't');
        return 0;
    }
    if (items) {
        property->type = "as";
        return parse_strings(items, &property->strings);
    }
    if (*text == '\'' || *text == '"') {
        property->type = "s";
        return text_equal(parse_string(text, &property->strings), "") ? 0 : -1;
    }
    return parse_integer(text, property);
}

/* Unit files say TimeoutStopSec where the bus says TimeoutStopUSec. */
static int parse_seconds(const char *name, const char *text, struct property *property)
{
    char *end;
    double seconds = strtod(text_after(text, "double ") ?: text, &end);

    if (*end || end == text) {
        if (parse_integer(text, property) < 0)
            return -1;
        seconds = (double)property->number;
    }
    if (!(seconds >= 0 && seconds < SECONDS_LIMIT))
        return -1;
    *property = property_number(arena_printf("%.*sUSec", (int)strlen(name) - 3, name), "t",
                                (uint64_t)(seconds * 1e6));
    return 0;
}

int properties_from_annotations(string_map annotations, property_list *properties)
{
    FOR_EACH(annotation, annotations) {
        const char *name = text_after(annotation->key, PREFIX);
        struct property property = {.name = name};

        if (!name)
            continue;
        if (strlen(name) < 3 || name[strspn(name, LETTERS)])
            return error_new("annotation %s: a property's name is 3 or more letters",
                             annotation->key);

        const char *text = text_trim(annotation->value);
        bool in_seconds = text_ends_with(name, "Sec") && !text_ends_with(name, "USec");
        if ((in_seconds ? parse_seconds(name, text, &property) : parse_value(text, &property)) < 0)
            return error_new("annotation %s: cannot read \"%s\": write it like true, uint64 5, "
                             "'text' or ['one', 'two']",
                             annotation->key, text);
        LIST_APPEND(*properties, property);
    }
    return 0;
}

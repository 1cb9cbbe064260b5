#include "install/toml.h"

#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "oci/json.h"

static const char *without(const char *text, const char *characters)
{
    return text_join(text_split(text, characters), "");
}

const char *toml_unquote(const char *text)
{
    return without(text, "\"'");
}

const char *toml_leading_string(const char *value)
{
    const char *end = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;

    return end ? arena_copy(value + 1, (size_t)(end - value - 1)) : NULL;
}

/* JSON's escapes are TOML's too. */
const char *toml_quote(const char *text)
{
    return text_trim(json_format(json_string(text), false));
}

static const char *name_before(const char *line, const char *end)
{
    return without(arena_copy(line, (size_t)(end - line)), "[\"' \t");
}

toml_settings toml_read(const char *text)
{
    string_list lines = text_split(text_after(text, "\xef\xbb\xbf") ?: text, "\r\n");
    toml_settings settings = {0};
    const char *table = "";

    FOR_EACH(raw, lines) {
        const char *line = text_trim(*raw), *equals = strchr(line, '=');

        if (line[0] == '[')
            table = arena_printf("%s.", name_before(line, strchrnul(line, ']')));
        else if (line[0] != '#' && equals)
            LIST_APPEND(settings,
                        (struct toml_setting){
                            .name = arena_printf("%s%s", table, name_before(line, equals)),
                            .value = text_trim(equals + 1),
                        });
    }
    return settings;
}

const struct toml_setting *toml_find(toml_settings settings, const char *ending)
{
    FOR_EACH(setting, settings)
        if (text_ends_with(setting->name, ending))
            return setting;
    return NULL;
}

bool toml_is_zero(const char *value)
{
    static const char *const zeros[] = {"\"\"", "''", "0", "false", "[]"};

    FOR_EACH_IN_ARRAY(zero, zeros)
        if (text_equal(value, *zero))
            return true;
    return false;
}

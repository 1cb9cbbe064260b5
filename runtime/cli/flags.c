#include "cli/flags.h"

#include <string.h>

#include "base/arena.h"
#include "base/text.h"

static const struct flag *find_in(const struct flag *table, const char *name)
{
    for (; table && table->name; table++)
        if (text_equal(table->name, name) || (name[0] && name[0] == table->letter && !name[1]))
            return table;
    return NULL;
}

static int set_switch(const struct flag *flag, const char *value)
{
    bool on = !value || text_equal(value, "true") || text_equal(value, "1");

    if (!on && !text_equal(value, "false") && !text_equal(value, "0"))
        return error_new("--%s takes true or false, not \"%s\"", flag->name, value);
    *flag->on = on;
    return 0;
}

/* `next` is the following word, or NULL. Returns how many words were taken beside the flag. */
static int take_flag(const struct command *command, const char *word, const char *next,
                     struct parsed *parsed)
{
    char *value = arena_strdup(word + (word[1] == '-' ? 2 : 1));
    const char *name = strsep(&value, "=");
    const struct flag *flag = find_in(command->flags, name) ?: find_in(command->shared_flags, name);

    if (!flag && (text_equal(name, "help") || text_equal(name, "h"))) {
        parsed->help = true;
        return 0;
    }
    if (!flag)
        return error_new("flag provided but not defined: -%s: see `agentsbx %s%s--help`", name,
                         command->name, *command->name ? " " : "");
    if (command->refuses_repeats && !flag->list && text_listed(parsed->seen, flag->name))
        return error_new("--%s is given twice: give it once", flag->name);
    LIST_APPEND(parsed->seen, flag->name);
    if (flag->on)
        return set_switch(flag, value);
    if (!value && !next)
        return error_new("flag needs an argument: --%s %s", flag->name, flag->value_name);
    if (flag->list)
        LIST_APPEND(*flag->list, value ?: next);
    else
        *flag->text = value ?: next;
    return !value;
}

int flags_parse(const struct command *command, string_list words, struct parsed *parsed)
{
    bool flags_ended = false;

    *parsed = (struct parsed){0};
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];

        if (flags_ended || word[0] != '-' || !word[1]) {
            LIST_APPEND(parsed->arguments, word);
            flags_ended |= command->wraps_command;
        } else if (text_equal(word, "--")) {
            flags_ended = true;
        } else {
            int taken =
                take_flag(command, word, i + 1 < words.count ? words.items[i + 1] : NULL, parsed);

            if (taken < 0)
                return -1;
            i += (size_t)taken;
        }
    }
    return 0;
}

int flags_want_json(const char *format, bool *json)
{
    *json = text_equal(format, "json");
    if (!*json && !text_empty(format) && !text_equal(format, "table"))
        return error_new("invalid format option \"%s\": use table or json", format);
    return 0;
}

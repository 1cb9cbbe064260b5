#include "agent/invocation.h"

#include "base/arena.h"
#include "base/text.h"

struct invocation invocation;

int invocation_read(string_list words)
{
    string_list *const parts[] = {&invocation.runtime, &invocation.flags, &invocation.try_flags,
                                  &invocation.arguments};
    size_t part = 0, last = ARRAY_SIZE(parts) - 1;

    for (size_t i = 1; i < words.count; i++) {
        if (part < last && text_equal(words.items[i], "--"))
            part++;
        else
            LIST_APPEND(*parts[part], words.items[i]);
    }
    if (part != last || !invocation.runtime.count)
        return error_new("this program is a part of agentsbx: see `agentsbx --help`");
    invocation.command = words.items[0];
    return 0;
}

string_list flag_values(string_list flags, const char *name)
{
    const char *prefix = arena_printf("--%s=", name);
    string_list values = {0};

    FOR_EACH(flag, flags)
        if (text_after(*flag, prefix))
            LIST_APPEND(values, text_after(*flag, prefix));
    return values;
}

const char *flag_value(string_list flags, const char *name)
{
    string_list values = flag_values(flags, name);

    return values.count ? values.items[values.count - 1] : NULL;
}

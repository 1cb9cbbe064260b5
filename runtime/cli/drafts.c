#include <stdio.h>

#include "cli/flags.h"
#include "cli/table.h"
#include "files/draft/draft.h"

static const char *format;
static bool quiet;

static const struct flag flags[] = {
    {"format", 'f', .text = &format, .value_name = "FORMAT", .help = "table or json"},
    {"quiet", 'q', .on = &quiet, .help = "print only the ids"},
    {0},
};

static const struct pair columns[] = {
    {"id", "ID"}, {"workspace", "WORKSPACE"}, {"created", "CREATED"}};

static int run(const struct runtime *runtime, string_list arguments)
{
    bool json;
    const struct json *all = flags_want_json(format, &json) < 0 ? NULL : draft_list();

    (void)runtime;
    (void)arguments;
    if (!all)
        return -1;
    if (quiet) {
        FOR_EACH(row, all->children)
            puts(json_get(*row, "id")->text);
    } else if (json) {
        fputs(json_format(all, false), stdout);
    } else {
        table_print(all, columns, ARRAY_SIZE(columns));
    }
    return 0;
}

const struct command command_drafts = {
    .name = "drafts",
    .usage = "",
    .summary = "list the drafts that are not yet applied or discarded",
    .flags = flags,
    .run = run,
};

#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/flags.h"
#include "cli/table.h"
#include "container/container.h"
#include "files/persist/persist.h"

static const char *format;
static bool quiet;

static const struct flag flags[] = {
    {"format", 'f', .text = &format, .value_name = "FORMAT", .help = "table or json"},
    {"quiet", 'q', .on = &quiet, .help = "print only the ids"},
    {0},
};

static const struct pair columns[] = {{"id", "ID"},           {"pid", "PID"},
                                      {"status", "STATUS"},   {"bundle", "BUNDLE"},
                                      {"created", "CREATED"}, {"owner", "OWNER"}};

static struct json *describe_all(const struct runtime *runtime, string_list ids)
{
    const struct passwd *user = getpwuid(geteuid());
    const char *owner = user ? arena_strdup(user->pw_name) : arena_printf("#%u", geteuid());
    struct json *all = json_new(JSON_ARRAY);

    FOR_EACH(id, ids) {
        struct container container = {.dir = -1};

        if (!container_id_is_valid(*id))
            continue;
        struct json *row = NULL;
        if (container_open(runtime, *id, LOCK_NONE, &container) == 0)
            row = container_describe(&container);
        else if (error_number() == ENOENT)
            row = persist_describe(runtime, *id);
        else if (error_number() != ENOTDIR)
            log_warning("%s", error_message());
        if (row)
            json_set(json_append(all, row), "owner", json_string(owner));
        fd_close(&container.dir);
    }
    return all;
}

static int run(const struct runtime *runtime, string_list arguments)
{
    string_list ids = {0};
    bool json;

    (void)arguments;
    if (flags_want_json(format, &json) < 0 ||
        (dir_list(AT_FDCWD, runtime->root, &ids) < 0 && error_number() != ENOENT))
        return -1;

    string_list persistent = persist_ids();
    FOR_EACH(id, persistent)
        if (!text_listed(ids, *id))
            LIST_APPEND(ids, *id);

    const struct json *all = describe_all(runtime, ids);
    if (quiet) {
        FOR_EACH(row, all->children)
            puts(text_printable(json_get(*row, "id")->text));
    } else if (json) {
        /* runc prints null for none. */
        fputs(all->children.count ? json_format(all, false) : "null\n", stdout);
    } else {
        table_print(all, columns, ARRAY_SIZE(columns));
    }
    return 0;
}

const struct command command_list = {
    .name = "list",
    .summary = "list the containers under --root",
    .flags = flags,
    .run = run,
};

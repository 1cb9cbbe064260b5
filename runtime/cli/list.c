#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/flags.h"
#include "container/container.h"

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
        if (container_open(runtime, *id, LOCK_NONE, &container) == 0)
            json_set(json_append(all, container_describe(&container)), "owner", json_string(owner));
        else if (error_number() != ENOENT && error_number() != ENOTDIR)
            log_warning("%s", error_message());
        fd_close(&container.dir);
    }
    return all;
}

/* The heading if there is no row. */
static const char *cell(const struct json *row, size_t column)
{
    return row ? text_printable(json_get(row, columns[column].key)->text) : columns[column].value;
}

static void print_row(const struct json *row, const size_t *widths)
{
    for (size_t column = 0; column + 1 < ARRAY_SIZE(columns); column++)
        printf("%-*s", (int)widths[column], cell(row, column));
    puts(cell(row, ARRAY_SIZE(columns) - 1));
}

static void print_table(const struct json *all)
{
    enum { NARROWEST = 12, GAP = 3 };
    size_t widths[ARRAY_SIZE(columns)];

    for (size_t column = 0; column < ARRAY_SIZE(columns); column++) {
        widths[column] = NARROWEST;
        FOR_EACH(row, all->children)
            widths[column] = MAX(widths[column], strlen(cell(*row, column)) + GAP);
    }
    print_row(NULL, widths);
    FOR_EACH(row, all->children)
        print_row(*row, widths);
}

static int run(const struct runtime *runtime, string_list arguments)
{
    string_list ids = {0};
    bool json;

    (void)arguments;
    if (flags_want_json(format, &json) < 0 ||
        (dir_list(AT_FDCWD, runtime->root, &ids) < 0 && error_number() != ENOENT))
        return -1;

    const struct json *all = describe_all(runtime, ids);
    if (quiet) {
        FOR_EACH(row, all->children)
            puts(cell(*row, 0));
    } else if (json) {
        /* runc prints null for none. */
        fputs(all->children.count ? json_format(all, false) : "null\n", stdout);
    } else {
        print_table(all);
    }
    return 0;
}

const struct command command_list = {
    .name = "list",
    .summary = "list the containers under --root",
    .flags = flags,
    .run = run,
};

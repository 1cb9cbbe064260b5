#include <ctype.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "cli/command.h"
#include "files/copy.h"
#include "files/persist/persist.h"
#include "policy/units.h"

static const char *max_size = "1GiB", *max_files = "100000";

static const struct flag flags[] = {
    {"max-size", .text = &max_size, .value_name = "SIZE",
     .help = "the most bytes to copy, or none (default 1GiB)"},
    {"max-files", .text = &max_files, .value_name = "COUNT",
     .help = "the most files and folders to copy, or none (default 100000)"},
    {0},
};

static int parse_limit(const char *flag, const char *text, bool (*parse)(const char *, uint64_t *),
                       uint64_t *limit)
{
    char *lower = text_trim(text);

    for (char *letter = lower; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    *limit = 0;
    if (text_equal(lower, "none") || (parse(lower, limit) && *limit > 0))
        return 0;
    return error_new("--%s takes a number above 0, or none, not \"%s\"", flag, text);
}

/* Takes "ID:" off a path and returns the id, or NULL. "./a:b" is a path on the host. */
static const char *take_id(const char **path)
{
    size_t length = strcspn(*path, ":/");
    const char *whole = *path;

    if (whole[length] != ':' || length == 0)
        return NULL;
    *path += length + 1;
    return arena_copy(whole, length);
}

static int explain(string_list arguments)
{
    if (error_number() == EFBIG)
        error_new("it is larger than the limit of %s: raise --max-size", max_size);
    else if (error_number() == EDQUOT)
        error_new("it has more than the limit of %s files: raise --max-files", max_files);
    return error_wrap("copy %s to %s", arguments.items[0], arguments.items[1]);
}

static int run(const struct runtime *runtime, string_list arguments)
{
    struct copy_request request = {.source = arguments.items[0], .destination = arguments.items[1]};
    const char *from = take_id(&request.source), *to = take_id(&request.destination);
    struct container container;

    if (!from == !to)
        return error_new("exactly one side must be ID:PATH; write ./a:b for a name with a colon");
    if (!*request.source || !*request.destination)
        return error_new("a path is empty: use `agentsbx cp SRC ID:DEST` or `ID:SRC DEST`");
    request.inward = to;
    if (parse_limit("max-size", max_size, size_parse, &request.max_bytes) < 0 ||
        parse_limit("max-files", max_files, count_parse, &request.max_files) < 0 ||
        persist_wake(runtime, from ?: to, NULL) < 0 ||
        container_open(runtime, from ?: to, LOCK_NONE, &container) < 0 ||
        container_load_config(&container) < 0)
        return -1;
    return container_copy(&container, &request) < 0 ? explain(arguments) : 0;
}

const struct command command_cp = {
    .name = "cp",
    .usage = "SRC ID:DEST | ID:SRC DEST",
    .summary = "copy files and folders into or out of a running sandbox",
    .flags = flags,
    .min_arguments = 2,
    .max_arguments = 2,
    .run = run,
};

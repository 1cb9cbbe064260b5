#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "template/template.h"

static const char *bundle;
static bool rootless;

static const struct flag flags[] = {
    {"bundle", 'b', .text = &bundle, .value_name = "DIR", .help = "where (default: this folder)"},
    {"rootless", .on = &rootless, .help = "for a user who isn't root"},
    {0},
};

static int run(const struct runtime *runtime, string_list arguments)
{
    const char *path = arena_printf("%s/config.json", text_empty(bundle) ? "." : bundle);
    const struct oci_config config = template_default(rootless);
    struct json *document = schema_encode(&oci_config_schema, &config);

    (void)runtime;
    (void)arguments;
    if (access(path, F_OK) == 0)
        return error_new("File %s exists. Remove it first", path);

    /* Spelt out, since it is there to be edited. */
    struct json *user = json_set(json_get(document, "process"), "user", json_new(JSON_OBJECT));
    json_set(user, "uid", json_int(0));
    json_set(user, "gid", json_int(0));
    const char *text = json_format(document, true);
    return file_replace(AT_FDCWD, path, text, strlen(text), 0666);
}

const struct command command_spec = {
    .name = "spec",
    .summary = "write a config.json to start from",
    .flags = flags,
    .run = run,
};

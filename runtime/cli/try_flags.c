#include "cli/try_flags.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/safepath.h"
#include "base/text.h"
#include "cli/variables.h"
#include "policy/credentials.h"
#include "policy/request.h"
#include "template/devices.h"

static struct {
    const char *rootfs, *workspace, *cwd, *user;
    string_list env, env_files, read_only, writable, hidden, devices, secrets;
} given;

const struct flag try_flags[] = {
    {"rootfs", .text = &given.rootfs, .value_name = "DIR",
     .help = "its root, read-only (default: the host's programs and libraries)"},
    {"workspace", .text = &given.workspace, .value_name = "DIR",
     .help = "a folder that it may write; it starts there, as the folder's owner"},
    {"ro", .list = &given.read_only, .value_name = "PATH[:DEST]",
     .help = "show a file or folder of the host's, read-only; may be repeated"},
    {"rw", .list = &given.writable, .value_name = "PATH[:DEST]",
     .help = "the same, and let it write there"},
    {"hide", .list = &given.hidden, .value_name = "PATH",
     .help = "make a file or folder of the host's look empty; may be repeated"},
    {"device", .list = &given.devices, .value_name = "PATH[:DEST][:rwm] or NAME",
     .help = "give it a device, by path or by a CDI name like nvidia.com/gpu=0; may be repeated"},
    {"env", 'e', .list = &given.env, .value_name = "NAME[=VALUE]",
     .help = "set a variable, or pass on the caller's; may be repeated"},
    {"env-file", .list = &given.env_files, .value_name = "FILE",
     .help = "the same for each line of a file; may be repeated"},
    {"secret", .list = &given.secrets, .value_name = "NAME@HOST",
     .help = "let it use the caller's variable at that host, and never read it; may be repeated"},
    {"cwd", .text = &given.cwd, .value_name = "DIR", .help = "its working directory"},
    {"user", 'u', .text = &given.user, .value_name = "USER[:GROUP]",
     .help = "run as that user, by name or number"},
    {0},
};

/* The config is JSON, which holds nothing else. */
static int check_utf8(const char *flag, const char *path)
{
    for (size_t at = 0, size = strlen(path), length; at < size; at += length)
        if (!(length = text_utf8_length(path + at, size - at)))
            return error_new("--%s %s: the path is not UTF-8: rename it", flag, path);
    return 0;
}

static int resolve(const char *flag, const char *path, bool folder, const char **real)
{
    char resolved[PATH_MAX];

    if (!*path)
        return error_new("--%s is empty: name a %s", flag, folder ? "folder" : "file or folder");
    if (!realpath(folder ? arena_printf("%s/", path) : path, resolved))
        return error_errno("--%s %s", flag, path);
    *real = arena_strdup(resolved);
    return check_utf8(flag, *real);
}

/* As it was typed, links included, since that is the path that PATH and scripts hold. */
static const char *absolute(const char *path, const char *real)
{
    char here[PATH_MAX];

    if (*path == '/')
        return path;
    return getcwd(here, sizeof(here)) ? path_under(here, path) : real;
}

static int read_bind(const char *flag, const char *text, bool writable, try_bind_list *binds)
{
    struct try_bind bind = {.writable = writable};
    char *path = arena_strdup(text);
    char *colon = access(text, F_OK) == 0 ? NULL : strrchr(path, ':');

    if (colon && colon[1] != '/')
        return error_new("--%s %s: there is no such path, and what follows the colon is no "
                         "absolute one: use PATH or PATH:/DEST",
                         flag, text);
    if (colon)
        *colon = '\0';
    if (resolve(flag, path, false, &bind.source) < 0)
        return -1;
    bind.destination = path_clean(colon ? colon + 1 : absolute(path, bind.source));
    if (text_equal(bind.destination, "/"))
        return error_new("--%s %s: nothing may cover the root: name a folder below it, or use "
                         "--rootfs",
                         flag, text);
    LIST_APPEND(*binds, bind);
    return check_utf8(flag, bind.destination);
}

static int read_paths(struct try_options *options)
{
    if ((given.rootfs && resolve("rootfs", given.rootfs, true, &options->rootfs) < 0) ||
        (given.workspace && resolve("workspace", given.workspace, true, &options->workspace) < 0))
        return -1;
    if (text_equal(options->workspace, "/"))
        return error_new("--workspace %s is the host's root: name a project's folder",
                         given.workspace);
    FOR_EACH(text, given.read_only)
        if (read_bind("ro", *text, false, &options->binds) < 0)
            return -1;
    FOR_EACH(text, given.writable)
        if (read_bind("rw", *text, true, &options->binds) < 0)
            return -1;
    FOR_EACH(path, given.hidden)
        if (resolve("hide", *path, false, path) < 0)
            return -1;
    options->hidden = given.hidden;
    return 0;
}

/* The policy puts a placeholder in the variable before anything is stored or run. */
static int add_secret(string_list *env, const char *entry)
{
    struct credential credential;

    if (credential_parse(entry, &credential) < 0)
        return -1;

    const char *value = getenv(credential.name);
    if (!value)
        return error_new("the variable for %s is not set here: export it, and have sudo keep it "
                         "with --preserve-env=NAME",
                         credential.host);
    if (!credential_value(value, strlen(value)))
        return error_wrap("%s", credential.name);
    return variables_add(env, credential.name);
}

/* The caller's requests, then the files, then -e, then --secret. */
static int read_environment(string_list *env)
{
    for (char **variable = environ; *variable; variable++)
        if (text_after(*variable, REQUEST_VARIABLE) && strchr(*variable, '='))
            LIST_APPEND(*env, *variable);
    FOR_EACH(path, given.env_files)
        if (variables_add_file(env, *path) < 0)
            return error_wrap("--env-file");
    FOR_EACH(variable, given.env)
        if (variables_add(env, *variable) < 0)
            return error_wrap("--env");
    FOR_EACH(entry, given.secrets)
        if (add_secret(env, *entry) < 0)
            return error_wrap("--secret");
    *env = variables_without_repeats(*env);
    return 0;
}

int try_flags_read(struct try_options *options)
{
    if (given.cwd && !*given.cwd)
        return error_new("--cwd is empty: name a folder");
    if (given.user && !*given.user)
        return error_new("--user is empty: give a name or a number");
    if (given.cwd && check_utf8("cwd", given.cwd) < 0)
        return -1;
    options->secrets = given.secrets;
    options->cwd = given.cwd;
    options->user = given.user;
    if (read_paths(options) < 0 || devices_read(given.devices, &options->devices) < 0)
        return -1;
    return read_environment(&options->env);
}

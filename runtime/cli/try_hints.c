#include "cli/try_hints.h"

#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/program.h"
#include "template/host_root.h"
#include "template/template.h"

/* Where installers put programs, for a caller whose PATH sudo has reset. */
#define USUAL_FOLDERS \
    "{%s/{.local/bin,bin,.cargo/bin,go/bin,.*env/shims,.asdf/shims,.nvm/versions/node/*/bin," \
    ".bun/bin,.deno/bin},/opt/bin,/opt/*/bin,/usr/local/*/bin}"

enum { LINK_LIMIT = 8 };

static const char *quoted(const char *word)
{
    const char *text = "'";
    bool plain = true;

    for (const char *at = word; *at; at++) {
        plain &= (*at >= '+' && *at <= ':') || (*at >= 'A' && *at <= 'Z') || *at == '_' ||
                 (*at >= 'a' && *at <= 'z');
        text = *at == '\'' ? arena_printf("%s'\\''", text) : arena_printf("%s%c", text, *at);
    }
    return plain ? word : arena_printf("%s'", text);
}

static const char *folder_of(const char *path)
{
    return dirname(arena_strdup(path));
}

static bool is_shown(const struct try_options *options, const char *path)
{
    FOR_EACH(bind, options->binds)
        if (path_within(path, bind->destination))
            return true;
    return host_root_shows(path) || path_within(path, "/etc/alternatives") ||
           (options->workspace && path_within(path, options->workspace));
}

/* A folder that holds more than one program's files, credentials among them. */
static bool is_shared(const char *folder)
{
    return text_equal(folder, getenv("HOME")) || text_equal(folder_of(folder), "/") ||
           text_equal(folder_of(folder), "/home") || text_ends_with(folder, "/.local") ||
           text_ends_with(folder, "/.cargo");
}

/* The folder into which a program was installed, with its libraries. */
static const char *installation_of(const char *program)
{
    const char *folder = folder_of(program);

    if ((text_ends_with(folder, "/bin") || text_ends_with(folder, "/shims")) &&
        !is_shared(folder_of(folder)))
        return folder_of(folder);
    return is_shared(folder) ? program : folder;
}

static void add_folder(string_list *folders, const char *folder)
{
    FOR_EACH(other, *folders)
        if (path_within(folder, *other))
            return;
    LIST_APPEND(*folders, folder);
}

/* What a link leads to or a script's #! names, or NULL. */
static const char *next_program(const char *path)
{
    char text[PATH_MAX] = "";
    struct stat status;

    if (readlink(path, text, sizeof(text) - 1) > 0)
        return path_clean(path_under(folder_of(path), text));
    if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;

    OWNED_FD int file = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0 || read(file, text, sizeof(text) - 1) < 2 || !text_after(text, "#!"))
        return NULL;
    string_list words = text_split(text + 2, " \t\n");
    return words.count && *words.items[0] == '/' ? path_clean(words.items[0]) : NULL;
}

static string_list flags_to_show(const struct try_options *options, const char *program)
{
    string_list folders = {0}, flags = {0};

    for (int links = 0; program && links < LINK_LIMIT; links++, program = next_program(program)) {
        if (access(program, X_OK) < 0)
            return flags;
        if (is_shown(options, program))
            continue;
        add_folder(&folders, installation_of(program));

        /* The programs in ~/.cargo/bin only lead to rustup's toolchains. */
        const char *toolchains = path_clean(path_under(folder_of(program), "../../.rustup"));
        if (text_ends_with(folder_of(program), "/.cargo/bin") && access(toolchains, F_OK) == 0)
            add_folder(&folders, toolchains);
    }
    FOR_EACH(folder, folders)
        LIST_APPEND(flags, arena_printf("--ro %s", quoted(*folder)));
    return flags;
}

static const char *find_in(string_list folders, const char *name)
{
    struct stat status;

    FOR_EACH(folder, folders) {
        const char *path = path_under(*folder, name);

        if (*path == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
            access(path, X_OK) == 0)
            return path_clean(path);
    }
    return NULL;
}

static string_list usual_folders(void)
{
    const char *user = getenv("SUDO_USER");
    const char *homes =
        arena_printf("{%s,~%s}", getenv("HOME") ?: "~", text_empty(user) ? "" : user);
    string_list folders = {0};
    glob_t found;

    if (glob(arena_printf(USUAL_FOLDERS, homes), GLOB_BRACE | GLOB_TILDE, NULL, &found) != 0)
        return folders;
    for (size_t i = 0; i < found.gl_pathc; i++)
        LIST_APPEND(folders, arena_strdup(found.gl_pathv[i]));
    globfree(&found);
    return folders;
}

static string_list flags_for_name(const struct try_options *options, const char *name)
{
    const char *on_path = find_in(text_split(getenv("PATH") ?: "", ":"), name);
    const char *program = on_path ?: find_in(usual_folders(), name);
    string_list flags = flags_to_show(options, program);
    string_list searched = text_split(env_get(options->env, "PATH") ?: TEMPLATE_PATH, ":");

    if (program && !text_listed(searched, folder_of(program)))
        LIST_APPEND(flags, on_path
                               ? "-e PATH"
                               : arena_printf("-e PATH=%s:\"$PATH\"", quoted(folder_of(program))));
    return flags;
}

void try_hint_program(const struct try_options *options)
{
    if (options->rootfs)
        return;

    const char *name = options->args.items[0];
    const char *start = path_under(options->workspace ?: "/tmp", options->cwd ?: ".");
    string_list flags = strchr(name, '/')
                            ? flags_to_show(options, path_clean(path_under(start, name)))
                            : flags_for_name(options, name);
    if (flags.count)
        error_record(0, "%s; the host has it: add %s", arena_strdup(error_message()),
                     text_join(flags, " "));
}

bool try_hint_module(const struct try_options *options, bool image_is_wasm)
{
    struct error cause = error_save();
    bool is_module =
        options->rootfs ? image_is_wasm : program_format(options->args.items[0]) == PROGRAM_MODULE;

    error_restore(&cause);
    if (is_module)
        error_record(0, "%s; a WebAssembly module runs only under --profile wasm", cause.message);
    return is_module;
}

void try_hint_virtual_environments(const struct try_options *options)
{
    static const char *const names[] = {".venv", "venv", "env", ".env"};

    if (options->rootfs || !options->workspace)
        return;
    FOR_EACH_IN_ARRAY(name, names) {
        string_list flags =
            flags_to_show(options, arena_printf("%s/%s/bin/python", options->workspace, *name));

        if (flags.count)
            log_warning("the sandbox cannot see the Python of %s: add %s", *name,
                        text_join(flags, " "));
    }
}

#include "backend/wasm/module.h"

#include <limits.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/program.h"

static int check_module(const char *path)
{
    static const char *const faults[] = {
        [PROGRAM_OTHER] = "is not a WebAssembly module, and isolation=wasm runs nothing else",
        [PROGRAM_NATIVE] = "is a native program, and isolation=wasm runs only WebAssembly modules: "
                           "build it for wasm32-wasi, or use another isolation",
        [PROGRAM_COMPONENT] = "is a WebAssembly component, which wazero cannot run: build a module "
                              "for WASI preview 1 (wasm32-wasip1)",
    };
    int format = program_format(path);

    if (format < 0 || format == PROGRAM_MODULE)
        return format;
    /* Engines and program_failure_code take this for 126. */
    errno = EACCES;
    return error_errno("%s %s", path, faults[format]);
}

/* wazero resolves a path from the engine's root, where an absolute link leads nowhere. It also
 * names the module after its file, so a path that works is kept as it was given. */
static const char *path_for_engine(const char *path)
{
    char real[PATH_MAX];
    OWNED_FD int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    OWNED_FD int file = safepath_resolve(root, arena_printf(".%s", path), O_PATH, RESOLVE_BENEATH);

    return file < 0 && realpath(path, real) ? arena_strdup(real) : path;
}

const char *module_find(const struct oci_process *process)
{
    const char *name = process->args.items[0];
    string_list folders = {0};
    struct error refusal = {0};
    bool refused = false;

    if (!strchr(name, '/'))
        folders = text_split(env_get(process->env, "PATH") ?: "", ":");
    LIST_APPEND(folders, process->cwd);
    FOR_EACH(folder, folders) {
        const char *path = path_under(path_under(process->cwd, *folder), name);

        if (check_module(path) >= 0)
            return path_for_engine(path);
        if (!refused && (strchr(name, '/') || access(path, F_OK) == 0)) {
            refusal = error_save();
            refused = true;
        }
    }
    if (!refused) {
        error_new("exec: \"%s\": executable file not found in $PATH", name);
        return NULL;
    }
    error_restore(&refusal);
    error_wrap("exec: \"%s\"", name);
    return NULL;
}

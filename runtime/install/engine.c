#include "install/engine.h"

#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"

const struct engine *const engines[] = {
    &engine_docker, &engine_podman, &engine_containerd, &engine_crio, &engine_kubernetes, NULL,
};

const struct engine *engine_find(const char *name)
{
    string_list names = {0};

    for (const struct engine *const *engine = engines; *engine; engine++) {
        if (text_equal((*engine)->name, name))
            return *engine;
        LIST_APPEND(names, (*engine)->name);
    }
    error_new("unknown engine \"%.64s\": name one of %s", name, text_join(names, ", "));
    return NULL;
}

static int read_present(struct change *change)
{
    struct stat status;
    size_t size;

    if (stat(change->path, &status) < 0)
        return errno == ENOENT ? 0 : error_errno("read %s", change->path);
    if (!S_ISREG(status.st_mode))
        return error_new("%s is not a regular file", change->path);
    change->before = file_read(AT_FDCWD, change->path, ENGINE_FILE_LIMIT, &size);
    if (!change->before)
        return -1;
    if (strlen(change->before) != size)
        return error_new("%s holds NUL bytes: save it as UTF-8 text", change->path);
    return 0;
}

int engine_read(const struct engine *engine, const struct registry *registry, const char *path,
                struct change *change)
{
    const char *home = engine->runs_rootless ? registry->config_home : "/etc";

    *change = (struct change){0};
    if (!engine->file)
        return 0;
    change->path = path ?: arena_printf("%s/%s", home, engine->file);
    return read_present(change);
}

#include "template/image/download.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"
#include "template/image/config.h"
#include "template/image/platform.h"
#include "template/image/tool.h"

struct quota {
    const char *folder;
    uint64_t limit;
};

static bool is_on_loopback(const char *name)
{
    static const char *const hosts[] = {"localhost", "127.0.0.1", "[::1]"};

    FOR_EACH_IN_ARRAY(host, hosts) {
        const char *rest = text_after(name, *host);

        if (rest && *rest == ':')
            rest += 1 + strspn(rest + 1, "0123456789");
        if (rest && *rest == '/')
            return true;
    }
    return false;
}

struct skopeo_call {
    struct tool *tool;
    const char *program;
    string_list arguments;
};

static int run_for_platform(const char *flags, void *context)
{
    const struct skopeo_call *call = context;
    string_list platform = text_split(flags, " ");

    call->tool->argv = (string_list){0};
    LIST_APPEND(call->tool->argv, call->program);
    FOR_EACH(word, platform)
        LIST_APPEND(call->tool->argv, *word);
    FOR_EACH(word, call->arguments)
        LIST_APPEND(call->tool->argv, *word);
    return tool_run(call->tool);
}

/* As in Docker, a registry on this machine needs no certificate. */
static int run_skopeo(struct tool *tool, const char *words, const char *no_tls, const char *name,
                      const char *destination)
{
    struct skopeo_call call = {tool, tool_find("skopeo"), text_split(words, " ")};

    if (!call.program)
        return -1;
    if (is_on_loopback(name))
        LIST_APPEND(call.arguments, no_tls);
    LIST_APPEND(call.arguments, arena_printf("docker://%s", name));
    if (destination)
        LIST_APPEND(call.arguments, destination);
    if (platform_try_each(run_for_platform, &call) == 0)
        return 0;
    if (error_number())
        return -1;
    return error_new("%s: check its name, the network and your login (`skopeo login`)",
                     arena_strdup(error_message()));
}

/* An image's config names all its layers by their contents. */
static const char *stamp_of(const char *config_file)
{
    const char *config = file_read(AT_FDCWD, config_file, IMAGE_JSON_LIMIT, NULL);

    return config ? arena_printf("%016" PRIx64, text_hash(config)) : NULL;
}

const char *download_stamp(const char *name)
{
    OWNED_FD int config = memfd_create("config", MFD_CLOEXEC);
    struct tool tool = {.output = config};

    if (config < 0) {
        error_errno("make a file in memory");
        return NULL;
    }
    if (run_skopeo(&tool, "inspect --raw --config", "--tls-verify=false", name, NULL) < 0)
        return NULL;
    return stamp_of(fd_path(config, NULL));
}

/* A registry may send more than its manifest announced, and skopeo notices only at the end. */
static int check_quota(const char *line, void *context)
{
    const struct quota *quota = context;
    struct arena_block *mark = arena_mark();
    string_list names = {0};
    struct stat status;
    uint64_t bytes = 0;

    if (!line && dir_list(AT_FDCWD, quota->folder, &names) == 0)
        FOR_EACH(name, names)
            if (lstat(path_under(quota->folder, *name), &status) == 0)
                bytes += (uint64_t)status.st_size;
    arena_release(mark);
    errno = EDQUOT;
    return bytes > quota->limit ? error_errno("download it") : 0;
}

int download_image(const char *name, const char *folder, uint64_t limit, const char **stamp)
{
    struct quota quota = {folder, limit};
    /* skopeo draws its progress bars on standard output, if that is a terminal. */
    struct tool tool = {.output = isatty(STDERR_FILENO) ? STDERR_FILENO : -1,
                        .watch = check_quota,
                        .context = &quota};
    struct image_manifest manifest;
    size_t size;

    if (run_skopeo(&tool, "copy", "--src-tls-verify=false", name, arena_printf("dir:%s", folder)) <
        0)
        return -1;

    const char *text =
        file_read(AT_FDCWD, path_under(folder, "manifest.json"), IMAGE_JSON_LIMIT, &size);
    /* Docker's first format has no config, and is then pulled in full each time. */
    *stamp = text && image_manifest_parse(text, size, &manifest) == 0
                 ? stamp_of(path_under(folder, manifest.config_id)) ?: ""
                 : "";
    return 0;
}

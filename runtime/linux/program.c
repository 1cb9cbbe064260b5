#include "linux/program.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/safepath.h"
#include "base/text.h"

int program_enter_directory(const char *path)
{
    OWNED_FD int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    OWNED_FD int folder = root < 0 ? -1 : safepath_open(root, path, O_PATH | O_DIRECTORY);

    if (folder < 0 || fchdir(folder) < 0)
        return error_errno("chdir to cwd (\"%s\") set in config.json failed", path);
    return 0;
}

static int check_executable(const char *path)
{
    struct stat status;

    if (stat(path, &status) < 0)
        return error_errno("stat %s", path);
    if (!S_ISREG(status.st_mode) || !(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH))) {
        errno = EACCES;
        return error_errno("%s is %s", path,
                           S_ISDIR(status.st_mode) ? "a directory" : "not executable");
    }
    /* A seccomp profile may deny the check itself; then the exec decides. */
    if (faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) < 0 && errno == EACCES)
        return error_errno("%s", path);
    return 0;
}

const char *program_find(const struct oci_process *process)
{
    const char *name = process->args.items[0];

    if (strchr(name, '/')) {
        if (check_executable(name) == 0)
            return name;
        error_wrap("exec: \"%s\"", name);
        return NULL;
    }
    string_list folders = text_split(env_get(process->env, "PATH") ?: "", ":");
    FOR_EACH(folder, folders) {
        const char *path = arena_printf("%s/%s", *folder, name);

        if (check_executable(path) == 0)
            return path;
    }
    error_new("exec: \"%s\": executable file not found in $PATH", name);
    return NULL;
}

int program_format(const char *path)
{
    char start[8] = "";
    struct stat status;

    if (stat(path, &status) < 0)
        return error_errno("stat %s", path);
    if (!S_ISREG(status.st_mode))
        return PROGRAM_OTHER;

    OWNED_FD int file = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file < 0 || read(file, start, sizeof(start)) < 0)
        return error_errno("read %s", path);
    /* After the magic come two bytes of version and two of layer. */
    if (memcmp(start, "\0asm", 4) == 0)
        return start[6] ? PROGRAM_COMPONENT : PROGRAM_MODULE;
    return memcmp(start, "\177ELF", 4) == 0 ? PROGRAM_NATIVE : PROGRAM_OTHER;
}

int program_failure_code(void)
{
    int cause = error_number();

    /* Engines go by the same words. The first are program_find's, the second those after execve. */
    if (!text_after(error_message(), "exec: \"") && !text_after(error_message(), "exec "))
        return 0;
    return cause == 0 || cause == ENOENT || cause == ENOTDIR ? 127 : 126;
}

bool program_is_init(const char *path)
{
    static const char *const inits[] = {"/docker-init", "/podman-init", "/dev/init", "/tini",
                                        "/tini-static", "/catatonit",   "/dumb-init"};

    FOR_EACH_IN_ARRAY(init, inits)
        if (text_ends_with(path, *init))
            return true;
    return false;
}

#include "install/host.h"

#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

enum { OUTPUT_LIMIT = 4 << 20 };

const char *host_own_binary(void)
{
    const char *path = realpath("/proc/self/exe", arena_alloc(PATH_MAX));

    if (!path)
        error_errno("find the agentsbx binary");
    return path;
}

static int spawn_and_wait(const char *const *argv, const int streams[3], int *status)
{
    posix_spawn_file_actions_t actions;
    pid_t pid;

    posix_spawn_file_actions_init(&actions);
    for (int number = 0; number < 3; number++)
        posix_spawn_file_actions_adddup2(&actions, streams[number], number);
    int failure = posix_spawn(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure) {
        errno = failure;
        return error_errno("run %s", argv[0]);
    }
    return process_reap(pid, status);
}

static const char *read_back(int file)
{
    return file_read(AT_FDCWD, fd_path(file, NULL), OUTPUT_LIMIT, NULL);
}

static void explain_failure(const char *program, int status, int errors)
{
    string_list lines = text_split(read_back(errors) ?: "", "\n");

    if (lines.count)
        error_new("%s", lines.items[lines.count - 1]);
    else
        error_new("%s %s", program, process_describe_end("exited with code", status));
}

int host_filter(const char *const *argv, int in, int out)
{
    OWNED_FD int errors = memfd_create("stderr", MFD_CLOEXEC);
    int status = 0;

    if (errors < 0)
        return error_errno("make the streams of %s", argv[0]);
    if (spawn_and_wait(argv, (const int[]){in, out, errors}, &status) < 0)
        return -1;
    if (status != 0)
        explain_failure(argv[0], status, errors);
    return status == 0 ? 0 : -1;
}

const char *host_run(const char *const *argv, const char *input)
{
    OWNED_FD int in = memfd_create("stdin", MFD_CLOEXEC);
    OWNED_FD int out = memfd_create("stdout", MFD_CLOEXEC);

    if (in < 0 || out < 0 || (input && fd_write_all(in, input, strlen(input)) < 0) ||
        lseek(in, 0, SEEK_SET) < 0) {
        error_errno("make the streams of %s", argv[0]);
        return NULL;
    }
    return host_filter(argv, in, out) < 0 ? NULL : read_back(out);
}

#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "checkpoint/external.h"
#include "linux/seal.h"
#include "linux/terminal.h"

/* A finished exec's supervisor stays to discard what that exec's children write. */
static void add_pipes_of(struct process_id supervisor, string_list *names)
{
    const char *folder = arena_printf("/proc/%d/fd", supervisor.pid);
    OWNED_FD int alive = process_open(supervisor);
    string_list numbers;

    if (alive < 0 || dir_list(AT_FDCWD, folder, &numbers) < 0)
        return;
    FOR_EACH(number, numbers) {
        char name[64] = "";

        if (readlink(arena_printf("%s/%s", folder, *number), name, sizeof(name) - 1) > 0 &&
            text_after(name, "pipe:["))
            LIST_APPEND(*names, arena_strdup(name));
    }
}

/* CRIU needs no word of a pipe until the restore. */
static int declare(string_list names)
{
    FOR_EACH(name, names) {
        const char *socket = text_after(*name, "socket:");

        if (**name && !text_after(*name, "pipe:") &&
            lazy_criu_add_external(socket ? arena_printf("unix%s", socket) : *name) < 0)
            return error_new("libcriu is out of memory");
    }
    return 0;
}

static int declare_keeper(pid_t pid, struct metadata *metadata)
{
    OWNED_FD int program = open(arena_printf("/proc/%d/exe", pid), O_PATH | O_CLOEXEC);

    metadata->keeper = stream_name(program);
    return declare((string_list){.items = &metadata->keeper, .count = 1});
}

int streams_declare(const struct container *container, struct metadata *metadata)
{
    OWNED_FD int null = open("/dev/null", O_PATH | O_CLOEXEC);
    supervisor_list supervisors;

    if (supervisor_list_all(container->dir, &supervisors) < 0)
        return -1;
    if (container->state.supervisor.pid && declare_keeper(container->state.init.pid, metadata) < 0)
        return -1;
    LIST_APPEND(metadata->dead_ends, stream_name(null));
    /* CRIU knows a stream by its file, so one at /dev/null cannot be told from another. */
    FOR_EACH(name, container->state.streams)
        LIST_APPEND(metadata->streams, text_listed(metadata->dead_ends, *name) ? "" : *name);
    FOR_EACH(supervisor, supervisors)
        if (supervisor->pid != container->state.supervisor.pid)
            add_pipes_of(*supervisor, &metadata->dead_ends);
    return declare(metadata->streams) < 0 ? -1 : declare(metadata->dead_ends);
}

/* By a file's full name, CRIU opens ours afresh and demands the old size and mode. By the name
 * without its first character, which it takes for a slash, it uses ours as it is. */
static int supply(struct criu_request *request, int fd, const char *name)
{
    if (text_after(name, "file[") && criu_inherit(request, fd, name + 1) < 0)
        return -1;
    return criu_inherit(request, fd, name);
}

/* Its code is in the images, so this is only what /proc/1/exe leads to. */
static int supply_keeper(struct criu_request *request, const char *name)
{
    OWNED_FD int program = seal_program("agentsbx-keeper", "", 0, 0111);

    return program < 0 ? -1 : supply(request, program, name);
}

int streams_supply(const struct launch *launch, const struct metadata *metadata,
                   struct criu_request *request)
{
    /* Where several were one file, the first here stands for all. */
    static const int order[] = {STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO, STREAM_ORDERS,
                                STREAM_REPORTS};
    OWNED_FD int null = open("/dev/null", O_RDWR | O_CLOEXEC);

    FOR_EACH_IN_ARRAY(index, order) {
        const char *name = metadata->streams.items[*index];
        int fd = stream_of(launch, *index);

        if (*index <= STDERR_FILENO)
            stdio_give_pipe(fd, launch->process->user.uid);
        if (*name && supply(request, fd, name) < 0)
            return -1;
    }
    FOR_EACH(name, metadata->dead_ends)
        if (supply(request, null, *name) < 0)
            return -1;
    return metadata->keeper ? supply_keeper(request, metadata->keeper) : 0;
}

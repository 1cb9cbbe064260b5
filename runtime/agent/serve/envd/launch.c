#include "agent/serve/envd/launch.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/serve/envd/message.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

/* The runtime's descriptors after its standard streams. */
enum { ENVIRON_FD = 3, FOLDER_FD, GIVEN_FDS };
enum { SMALL_FILE = 64 << 10 };

struct scratch {
    const char *pid, *id, *console; /* names in the folder */
};

/* In a file, since every user of the host can read a process's arguments. */
static int store_variables(string_list env)
{
    OWNED_FD int file = memfd_create("environ", MFD_CLOEXEC);

    if (file < 0)
        return error_errno("make room for the variables");
    FOR_EACH(variable, env)
        if (fd_write_all(file, *variable, strlen(*variable) + 1) < 0)
            return -1;
    return fd_take(&file);
}

static int open_pipe(int *ours, int *theirs, bool we_write)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[we_write], F_SETFL, O_NONBLOCK) < 0)
        return error_errno("make a pipe");
    *ours = ends[we_write];
    *theirs = ends[!we_write];
    return 0;
}

static int explain_failure(int errors, int status)
{
    char *text = arena_alloc(SMALL_FILE + 1);
    ssize_t size = read(errors, text, SMALL_FILE);

    call_failure(&(struct reply){process_exit_code(status), .err = size > 0 ? text : ""});
    return error_renumber(EINVAL);
}

static int run_exec(int folder, const struct holder_job *job, const struct scratch *names,
                    struct launched_command *launched)
{
    OWNED_FD int variables = store_variables(job->command.env);
    OWNED_FD int input = -1, out = -1, err = -1;
    struct sandbox_command command = job->command;
    string_list words,
        flags = WORDS("--detach", "--environ", fd_path(ENVIRON_FD, NULL), "--pid-file",
                      fd_path(FOLDER_FD, names->pid), "--id-file", fd_path(FOLDER_FD, names->id));
    int status;

    if (job->terminal)
        flags = words_join(flags,
                           WORDS("--tty", "--console-socket", fd_path(FOLDER_FD, names->console)));
    command.env = (string_list){0};
    if (variables < 0 || command_words(job->sandbox, &command, flags, &words) < 0 ||
        open_pipe(&launched->err, &err, false) < 0 ||
        (!job->terminal && open_pipe(&launched->out, &out, false) < 0) ||
        (!job->terminal && job->input && open_pipe(&launched->input, &input, true) < 0))
        return -1;

    pid_t call = call_spawn_with(words, (int[]){input, out, err, variables, folder}, GIVEN_FDS);
    if (call < 0 || process_reap(call, &status) < 0)
        return -1;
    return status ? explain_failure(launched->err, status) : 0;
}

static int take_terminal(int listener, const struct winsize *size,
                         struct launched_command *launched)
{
    OWNED_FD int peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    char name[PATH_MAX];

    if (peer < 0 || fd_receive(peer, name, sizeof(name), &launched->out, 1) < 0 ||
        fcntl(launched->out, F_SETFL, O_NONBLOCK) < 0 ||
        ioctl(launched->out, TIOCSWINSZ, size) < 0 ||
        (launched->input = fcntl(launched->out, F_DUPFD_CLOEXEC, 0)) < 0)
        return error_errno("take the terminal");
    return 0;
}

/* The last of NSpid in /proc/PID/status. */
static int inner_pid(const char *pid, uint64_t *inner)
{
    const char *status =
        file_read(AT_FDCWD, arena_printf("/proc/%s/status", pid), SMALL_FILE, NULL);
    const char *line = status ? strstr(status, "\nNSpid:") : NULL;

    if (!line)
        return error_new("process %s has gone", pid);

    string_list ids = text_split(arena_copy(line + 1, strcspn(line + 1, "\n")), "\t");
    return text_to_uint(ids.items[ids.count - 1], INT32_MAX, inner);
}

/* The command is the keeper's first child. If it has already ended, the keeper's pid stands in. */
static int identify(int folder, const struct scratch *names, struct launched_command *launched)
{
    const char *keeper = file_read(folder, names->pid, SMALL_FILE, NULL);
    uint64_t number;

    launched->exec_id = file_read(folder, names->id, SMALL_FILE, NULL);
    if (!keeper || !launched->exec_id || text_to_uint(keeper, INT32_MAX, &number) < 0)
        return -1;
    launched->keeper = (pid_t)number;

    const char *path = arena_printf("/proc/%s/task/%s/children", keeper, keeper);
    string_list children = text_split(file_read(AT_FDCWD, path, SMALL_FILE, NULL) ?: "", " \n");
    if (children.count && inner_pid(children.items[0], &launched->pid) == 0 && launched->pid)
        return 0;
    return inner_pid(keeper, &launched->pid);
}

int launch_command(int folder, const struct holder_job *job, struct launched_command *launched)
{
    const struct scratch names = {arena_printf("pid-%d", getpid()), arena_printf("id-%d", getpid()),
                                  arena_printf("console-%d", getpid())};
    OWNED_FD int console =
        job->terminal ? socket_bind(folder, names.console, SOCK_STREAM | SOCK_NONBLOCK) : -1;
    int result = 0;

    *launched = (struct launched_command){.input = -1, .out = -1, .err = -1};
    if (prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0 || (job->terminal && listen(console, 1) < 0))
        result = error_errno("prepare the command");
    if (result < 0 || run_exec(folder, job, &names, launched) < 0 ||
        (job->terminal && take_terminal(console, &job->size, launched) < 0) ||
        identify(folder, &names, launched) < 0)
        result = -1;
    unlinkat(folder, names.pid, 0);
    unlinkat(folder, names.id, 0);
    unlinkat(folder, names.console, 0);
    return result;
}

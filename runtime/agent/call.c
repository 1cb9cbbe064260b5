#include "agent/call.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/invocation.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

string_list words_join(string_list first, string_list second)
{
    string_list words = {0};

    FOR_EACH(word, first)
        LIST_APPEND(words, *word);
    FOR_EACH(word, second)
        LIST_APPEND(words, *word);
    return words;
}

/* In a child of vfork, so only system calls. Returns an errno. */
static int execute(char *const *argv, const int *fds, int count, pid_t parent)
{
    int moved[CALL_FD_LIMIT];
    sigset_t none;

    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
        return ESRCH;
    /* First out of the way, since one of them may be another's place. */
    for (int fd = 0; fd < count; fd++) {
        int source = fds[fd] >= 0 ? fds[fd] : open("/dev/null", O_RDWR | O_CLOEXEC);

        if ((moved[fd] = fcntl(source, F_DUPFD_CLOEXEC, count)) < 0)
            return errno;
    }
    for (int fd = 0; fd < count; fd++)
        if (dup2(moved[fd], fd) < 0)
            return errno;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execv(argv[0], argv);
    return errno;
}

pid_t call_spawn(string_list words, const int stdio[3])
{
    return call_spawn_with(words, stdio, 3);
}

pid_t call_spawn_with(string_list words, const int *fds, int count)
{
    char *const *argv = (char *const *)words_join(invocation.runtime, words).items;
    static volatile int failure;
    pid_t parent = getpid();

    failure = 0;
    /* posix_spawn cannot set a parent-death signal, and fork would copy the page tables. */
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    pid_t pid = vfork();
    if (pid == 0) {
        failure = execute(argv, fds, count, parent);
        _exit(127);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    if (pid < 0)
        return error_errno("start the runtime");
    if (!failure)
        return pid;
    process_reap(pid, &(int){0});
    errno = failure;
    if (errno == E2BIG)
        return error_new("the command or a variable is over the kernel's limit of 128KiB: put it "
                         "in a file");
    return error_errno("execute the runtime");
}

static void kill_if_cancelled(pid_t pid, int cancel)
{
    OWNED_FD int process = process_pidfd(pid);
    struct pollfd watched[] = {{process, POLLIN, 0}, {cancel, POLLIN, 0}};

    if (process >= 0 && TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), -1)) > 0 &&
        !watched[0].revents)
        kill(pid, SIGKILL);
}

int call_run(string_list words, int input, struct reply *reply)
{
    return call_run_until(words, input, -1, reply);
}

int call_run_until(string_list words, int input, int cancel, struct reply *reply)
{
    OWNED_FD int out = memfd_create("stdout", MFD_CLOEXEC);
    OWNED_FD int err = memfd_create("stderr", MFD_CLOEXEC);
    int status;

    if (out < 0 || err < 0)
        return error_errno("make room for the runtime's output");

    pid_t pid = call_spawn(words, (int[]){input, out, err});
    if (pid > 0 && cancel >= 0)
        kill_if_cancelled(pid, cancel);
    if (pid < 0 || process_reap(pid, &status) < 0)
        return -1;
    reply->exit_code = process_exit_code(status);
    reply->out = file_read_back(out, SSIZE_MAX, &reply->out_size);
    reply->err = file_read_back(err, SSIZE_MAX, NULL);
    return reply->out && reply->err ? 0 : -1;
}

int call_failure(const struct reply *reply)
{
    string_list lines = text_split(reply->err, "\n");

    if (!lines.count)
        return error_new("the runtime ended with code %d", reply->exit_code);

    const char *last = lines.items[lines.count - 1];
    return error_new("%s", text_after(last, "agentsbx: ") ?: last);
}

const char *call_text(string_list words)
{
    struct reply reply;

    if (call_run(words, -1, &reply) < 0 || (reply.exit_code && call_failure(&reply) < 0))
        return NULL;
    return reply.out;
}

struct json *call_json(string_list words)
{
    const char *text = call_text(words);

    return text ? json_parse(text, strlen(text), false) : NULL;
}

int input_from(const void *bytes, size_t size)
{
    OWNED_FD int file = memfd_create("input", MFD_CLOEXEC);

    if (file < 0 || fd_write_all(file, bytes, size) < 0 || lseek(file, 0, SEEK_SET) < 0)
        return error_errno("make room for the input");
    return fd_take(&file);
}

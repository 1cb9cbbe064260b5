/* E2B's Process service: commands and terminals. */
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "agent/serve/envd/holder.h"
#include "agent/serve/envd/routes.h"
#include "agent/serve/envd/terms.h"
#include "base/arena.h"
#include "base/base64.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"

#define COMMANDS "commands"

/* A command that a request's selector found. */
struct selected {
    int folder;
    uint64_t pid;
    const char *file, *exec_id;
    bool terminal;
};

static struct json *event(const char *kind, struct json *details)
{
    return message_with("event", message_with(kind, details));
}

static int send_end(struct rpc *rpc, int exit_code)
{
    struct json *end = message_with("exitCode", json_int(exit_code));
    const char *status = arena_printf("exit status %d", exit_code);

    if (exit_code == 128 + SIGKILL && terms_sandbox_ended(rpc->lease))
        return error_as(ECONNRESET, "the sandbox has ended");
    json_set(end, "exited", json_bool(true));
    json_set(end, "status", json_string(status));
    if (exit_code)
        json_set(end, "error", json_string(status));
    return rpc_send(rpc, event("end", end));
}

static int relay(struct rpc *rpc, int holder, uint64_t pid)
{
    static uint8_t message[1 + HOLDER_CHUNK];

    rpc->keepalive = event("keepalive", json_new(JSON_OBJECT));
    if (rpc_send(rpc, event("start", message_with("pid", json_uint(pid)))) < 0)
        return -1;
    while (rpc_await(rpc, holder, POLLIN) == 0) {
        struct arena_block *mark = arena_mark();
        ssize_t size = fd_receive(holder, message, sizeof(message), NULL, 0);

        if (size < 2)
            return error_new("the holder of process %" PRIu64 " was killed", pid);
        if (message[0] == HOLDER_EXIT)
            return send_end(rpc, message[1]);

        const char *stream = message[0] == HOLDER_STDOUT   ? "stdout"
                             : message[0] == HOLDER_STDERR ? "stderr"
                                                           : "pty";
        struct json *bytes = json_string(base64_encode(message + 1, (size_t)size - 1));
        if (rpc_send(rpc, event("data", message_with(stream, bytes))) < 0)
            return -1;
        arena_release(mark);
    }
    return -1;
}

static int read_size(const struct json *message, bool *given, struct winsize *size)
{
    const struct json *terminal = NULL, *object = NULL;
    uint64_t columns = 80, rows = 24;

    if (message_member(message, "pty", JSON_OBJECT, &terminal) < 0 ||
        message_member(terminal, "size", JSON_OBJECT, &object) < 0 ||
        message_uint(object, "cols", UINT16_MAX, &columns) < 0 ||
        message_uint(object, "rows", UINT16_MAX, &rows) < 0)
        return -1;
    *given = terminal;
    *size = (struct winsize){.ws_row = (uint16_t)rows, .ws_col = (uint16_t)columns};
    return 0;
}

static int read_job(const struct rpc *rpc, struct holder_job *job)
{
    struct sandbox_command *command = &job->command;
    const struct json *config = NULL;
    const char *program, *cwd = NULL, *tag = NULL;

    *job = (struct holder_job){rpc->lease->sandbox, .input = true};
    command->env = rpc->lease->env;
    command->timeout = terms_timeout(rpc->timeout);
    if (message_member(rpc->message, "process", JSON_OBJECT, &config) < 0 ||
        message_required(config, "cmd", &program) < 0)
        return -1;
    LIST_APPEND(command->args, program);
    if (message_texts(config, "args", &command->args) < 0 ||
        message_text(config, "cwd", &cwd) < 0 || message_text(rpc->message, "tag", &tag) < 0 ||
        message_bool(rpc->message, "stdin", &job->input) < 0 ||
        read_size(rpc->message, &job->terminal, &job->size) < 0 ||
        terms_apply(rpc->lease, rpc->user, cwd, command) < 0 ||
        message_variables(config, "envs", &command->env) < 0)
        return -1;
    job->description = message_with("config", arena_copy(config, sizeof(*config)));
    json_set(job->description, "terminal", json_bool(job->terminal));
    if (tag)
        json_set(job->description, "tag", json_string(tag));
    return 0;
}

int process_start(struct rpc *rpc)
{
    OWNED_FD int folder = terms_folder(rpc->lease, COMMANDS);
    struct holder_job job;
    uint64_t pid;

    if (folder < 0 || read_job(rpc, &job) < 0)
        return -1;

    OWNED_FD int holder = holder_start(folder, &job, &pid);
    return holder < 0 ? -1 : relay(rpc, holder, pid);
}

/* The descriptions of the commands whose holders answer. */
static struct json *running_commands(int folder)
{
    struct json *commands = json_new(JSON_ARRAY);
    string_list names;

    if (dir_list(folder, ".", &names) < 0)
        return NULL;
    FOR_EACH(name, names) {
        struct json *description =
            text_ends_with(*name, HOLDER_DESCRIPTION) ? json_read(folder, *name, false) : NULL;
        uint64_t pid = 0;

        if (!description || message_uint(description, "pid", UINT32_MAX, &pid) < 0)
            continue;

        OWNED_FD int holder = holder_ask(folder, pid, HOLDER_PING, NULL);
        if (holder >= 0)
            json_append(commands, description);
    }
    return commands;
}

int process_list(struct rpc *rpc, struct json *reply)
{
    static const char *const shown[] = {"pid", "tag", "config"};
    OWNED_FD int folder = terms_folder(rpc->lease, COMMANDS);
    const struct json *commands = folder < 0 ? NULL : running_commands(folder);
    struct json *list = json_set(reply, "processes", json_new(JSON_ARRAY));

    if (!commands)
        return -1;
    FOR_EACH(command, commands->children) {
        struct json *info = json_append(list, json_new(JSON_OBJECT));

        FOR_EACH_IN_ARRAY(key, shown)
            if (json_get(*command, *key))
                json_set(info, *key, json_get(*command, *key));
    }
    return 0;
}

static int find_tag(int folder, const char *tag, uint64_t *pid)
{
    const struct json *commands = running_commands(folder);

    if (!commands)
        return -1;
    FOR_EACH(command, commands->children)
        if (json_get(*command, "tag") && text_equal(json_get(*command, "tag")->text, tag))
            return message_uint(*command, "pid", UINT32_MAX, pid);
    return error_as(ENOENT, "process with tag %s not found", text_printable(tag));
}

/* The folder stays open until the request's process ends. */
static int select_command(const struct rpc *rpc, struct selected *found)
{
    const struct json *selector = NULL;
    const char *tag = NULL;

    *found = (struct selected){.folder = terms_folder(rpc->lease, COMMANDS)};
    if (found->folder < 0 || message_member(rpc->message, "process", JSON_OBJECT, &selector) < 0 ||
        message_uint(selector, "pid", UINT32_MAX, &found->pid) < 0 ||
        message_text(selector, "tag", &tag) < 0 ||
        (tag && find_tag(found->folder, tag, &found->pid) < 0))
        return -1;
    if (!selector)
        return error_as(EINVAL, "process is missing: give its pid or tag");
    found->file = arena_printf("%" PRIu64 HOLDER_DESCRIPTION, found->pid);

    const struct json *description = json_read(found->folder, found->file, false);
    if (!description)
        return error_as(ENOENT, "process with pid %" PRIu64 " not found", found->pid);
    return message_required(description, "execId", &found->exec_id) < 0
               ? -1
               : message_bool(description, "terminal", &found->terminal);
}

static int ask(const struct selected *command, enum holder_message request, int *lent)
{
    OWNED_FD int holder = holder_ask(command->folder, command->pid, request, lent);

    return holder < 0 ? -1 : 0;
}

int process_connect(struct rpc *rpc)
{
    struct selected command;

    if (select_command(rpc, &command) < 0)
        return -1;

    OWNED_FD int holder = holder_ask(command.folder, command.pid, HOLDER_ATTACH, NULL);
    return holder < 0 ? -1 : relay(rpc, holder, command.pid);
}

static int write_input(struct rpc *rpc, int input, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(input, bytes + done, size - done);

        if (written > 0)
            done += (size_t)written;
        else if (errno != EAGAIN)
            return error_as(EBADF, "the command closed its input after %zu of the %zu bytes", done,
                            size);
        else if (rpc_await(rpc, input, POLLOUT) < 0)
            return -1;
    }
    return 0;
}

int process_send_input(struct rpc *rpc, struct json *reply)
{
    OWNED_FD int input = -1;
    const struct json *given = NULL;
    const char *encoded = NULL;
    struct selected command;
    size_t size;

    (void)reply;
    if (select_command(rpc, &command) < 0 ||
        message_member(rpc->message, "input", JSON_OBJECT, &given) < 0 ||
        message_text(given, command.terminal ? "pty" : "stdin", &encoded) < 0)
        return -1;
    if (!encoded)
        return error_as(EINVAL, "process %" PRIu64 " takes its input as %s", command.pid,
                        command.terminal ? "pty" : "stdin");

    const char *bytes = base64_decode(encoded, &size);
    if (!bytes)
        return error_as(EINVAL, "the input is not base64");

    /* Two inputs that are sent at once must not mingle. */
    OWNED_FD int lock = openat(command.folder, command.file, O_RDONLY | O_CLOEXEC);
    flock(lock, LOCK_EX);
    if (ask(&command, HOLDER_LEND_INPUT, &input) < 0)
        return -1;
    if (input < 0)
        return error_as(EBADF, "stdin not enabled or closed: start the command with stdin: true");
    return write_input(rpc, input, bytes, size);
}

int process_close_stdin(struct rpc *rpc, struct json *reply)
{
    struct selected command;

    (void)reply;
    if (select_command(rpc, &command) < 0)
        return -1;
    if (command.terminal)
        return error_as(EBADF, "a terminal's input cannot be closed: send Ctrl-D (0x04)");
    return ask(&command, HOLDER_CLOSE_INPUT, NULL);
}

int process_update(struct rpc *rpc, struct json *reply)
{
    OWNED_FD int terminal = -1;
    struct selected command;
    struct winsize size;
    bool given;

    (void)reply;
    if (select_command(rpc, &command) < 0 || read_size(rpc->message, &given, &size) < 0 ||
        ask(&command, HOLDER_LEND_INPUT, &terminal) < 0)
        return -1;
    if (given && !command.terminal)
        return error_as(EBADF, "process %" PRIu64 " has no terminal to resize", command.pid);
    return given && ioctl(terminal, TIOCSWINSZ, &size) < 0 ? error_errno("resize the terminal") : 0;
}

int process_send_signal(struct rpc *rpc, struct json *reply)
{
    const struct json *signal = json_get(rpc->message, "signal");
    const char *name = signal ? signal->text : NULL; /* an enum comes by name or by number */
    bool killing = text_equal(name, "SIGNAL_SIGKILL") || text_equal(name, "9");
    struct selected command;

    (void)reply;
    if (!killing && !text_equal(name, "SIGNAL_SIGTERM") && !text_equal(name, "15"))
        return error_as(EINVAL, "signal must be SIGNAL_SIGTERM or SIGNAL_SIGKILL");
    if (select_command(rpc, &command) < 0 || ask(&command, HOLDER_PING, NULL) < 0 ||
        background_kill(rpc->lease->sandbox, command.exec_id, killing ? "KILL" : "TERM") < 0)
        return -1;
    /* The holder does the same, but perhaps after the client's next List. */
    if (killing)
        unlinkat(command.folder, command.file, 0);
    return 0;
}

#include "agent/command.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/sandbox.h"
#include "base/arena.h"
#include "base/base64.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"

int command_words(const char *id, const struct sandbox_command *command, string_list flags,
                  string_list *words)
{
    *words = words_join(WORDS("exec"), flags);
    FOR_EACH(variable, command->env) {
        if (!strchr(*variable, '='))
            return error_new("the variable %s has no value: write NAME=VALUE", *variable);
        LIST_APPEND(*words, arena_printf("--env=%s", *variable));
    }
    if (command->timeout)
        LIST_APPEND(*words, arena_printf("--env=AGENTSBX_EXEC_TIMEOUT=%" PRId64 "ms",
                                         (command->timeout + MILLISECOND - 1) / MILLISECOND));
    if (command->cwd)
        LIST_APPEND(*words, arena_printf("--cwd=%s", command->cwd));
    if (command->user)
        LIST_APPEND(*words, arena_printf("--user=%s", command->user));
    *words = words_join(words_join(*words, WORDS("--", id, "--")), command->args);
    return 0;
}

struct json *command_wait(const char *id, const struct sandbox_command *command, int input)
{
    string_list words;
    struct reply reply;

    if (command_words(id, command, WORDS("--json"), &words) < 0 ||
        call_run_until(words, input, command->cancel ? *command->cancel : -1, &reply) < 0)
        return NULL;
    if (reply.out_size > JSON_SIZE_LIMIT) {
        error_new("the command ended with code %d, and its output is too large to return: write "
                  "it to a file",
                  reply.exit_code);
        return NULL;
    }

    struct json *result = json_parse(reply.out, reply.out_size, false);
    if (result && !json_get(result, "error"))
        return result;
    if (result)
        error_new("%s", json_get(result, "error")->text);
    else
        call_failure(&reply);
    return NULL;
}

const char *command_output(const struct json *result, const char *stream, size_t *size)
{
    const struct json *text = json_get(json_get(result, stream), "text");
    const struct json *encoded = json_get(json_get(result, stream), "base64");

    *size = text ? strlen(text->text) : 0;
    return (text ? text->text : encoded ? base64_decode(encoded->text, size) : NULL) ?: "";
}

/* An exec's id is a file's name and a flag's value. */
static int check_exec_id(const char *exec_id)
{
    if (*exec_id && *exec_id != '-' &&
        !exec_id[strspn(exec_id, "abcdefghijklmnopqrstuvwxyz0123456789-")])
        return 0;
    return error_new("\"%s\" is not the id of a process", exec_id);
}

const char *background_start(const char *id, const struct sandbox_command *command)
{
    const char *folder = sandbox_folder(id), *printed = NULL;
    string_list words;

    if (!folder)
        return NULL;

    const char *fifo = arena_printf("%s/new-%08x%08x", folder, arc4random(), arc4random());
    if (mkfifo(fifo, 0600) < 0) {
        error_errno("make %s", fifo);
        return NULL;
    }
    if (command_words(id, command, WORDS("--background", "--input", fifo), &words) == 0)
        printed = call_text(words);
    if (printed && rename(fifo, arena_printf("%s/%s", folder, text_trim(printed))) == 0)
        return text_trim(printed);
    if (printed)
        error_errno("rename %s", fifo);
    unlink(fifo);
    return NULL;
}

int background_write(const char *id, const char *exec_id, const void *bytes, size_t size,
                     int milliseconds)
{
    const char *folder = sandbox_folder(id);

    if (!folder || check_exec_id(exec_id) < 0)
        return -1;

    OWNED_FD int fifo =
        open(arena_printf("%s/%s", folder, exec_id), O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (fifo < 0)
        return error_new("%s takes no input: it has ended, or is no background process", exec_id);
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fifo, (const char *)bytes + done, size - done);

        if (written > 0)
            done += (size_t)written;
        else if (errno != EAGAIN)
            return error_new("%s ended after %zu of the %zu bytes", exec_id, done, size);
        else if (poll(&(struct pollfd){fifo, POLLOUT, 0}, 1, milliseconds) == 0)
            return error_new("%s is not reading: it got %zu of the %zu bytes", exec_id, done, size);
    }
    return 0;
}

const char *background_read(const char *id, const char *exec_id, size_t *size)
{
    struct reply reply;

    if (check_exec_id(exec_id) < 0 ||
        call_run(WORDS("logs", "--exec", exec_id, "--", id), -1, &reply) < 0 ||
        (reply.exit_code && call_failure(&reply) < 0))
        return NULL;
    *size = reply.out_size;
    return reply.out;
}

struct json *background_record(const char *id, const char *exec_id)
{
    return check_exec_id(exec_id) < 0 ? NULL
                                      : call_json(WORDS("result", "--exec", exec_id, "--", id));
}

int background_kill(const char *id, const char *exec_id, const char *signal)
{
    return check_exec_id(exec_id) == 0 &&
                   call_text(WORDS("kill", "--exec", exec_id, "--", id, signal ?: "KILL"))
               ? 0
               : -1;
}

#include "agent/sandbox.h"

#include <sys/stat.h>

#include "agent/call.h"
#include "agent/invocation.h"
#include "base/arena.h"
#include "base/text.h"

int sandbox_create(const char *id, string_list try_flags, const char **notices)
{
    string_list words = words_join(WORDS("try", "--detach", "--idle", "--name", id), try_flags);
    struct reply reply = {.exit_code = -1};

    if (call_run(words, -1, &reply) < 0)
        return reply.exit_code == 0 ? error_renumber(EINTR) : -1;
    if (notices)
        *notices = reply.err;
    if (!reply.exit_code)
        return 0;
    call_failure(&reply);
    return reply.exit_code > 128 ? error_renumber(EINTR) : -1;
}

int sandbox_delete(const char *id)
{
    return call_text(WORDS("delete", "--force", "--", id)) ? 0 : -1;
}

enum sandbox_status sandbox_status(const char *id)
{
    const struct json *status = json_get(call_json(WORDS("state", "--", id)), "status");

    if (!status)
        return SANDBOX_GONE;
    if (text_equal(status->text, "running"))
        return SANDBOX_RUNNING;
    return text_equal(status->text, "stopped") ? SANDBOX_STOPPED : SANDBOX_PAUSED;
}

const char *sandbox_folder(const char *id)
{
    const char *path = arena_printf("%s/%s/agent", flag_value(invocation.runtime, "root"), id);

    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return path;
    if (errno == ENOENT)
        error_new("container %s does not exist", id);
    else
        error_errno("make %s", path);
    return NULL;
}

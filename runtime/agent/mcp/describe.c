#include "agent/mcp/describe.h"

#include "agent/invocation.h"
#include "agent/mcp/settings.h"
#include "base/arena.h"
#include "base/text.h"
#include "policy/units.h"

static const char *system_sentence(void)
{
    if (settings.image)
        return arena_printf("All tools share one Linux sandbox, on the image %s.", settings.image);
    if (flag_value(invocation.try_flags, "rootfs"))
        return "All tools share one Linux sandbox.";
    return "All tools share one Linux sandbox, which has the host's installed programs.";
}

static const char *workspace_sentence(void)
{
    if (!settings.workspace)
        return "There is no workspace: work in /tmp, and put whatever the user needs in your "
               "reply.";
    return arena_printf(settings.draft
                            ? "The workspace, %s, is a draft: your changes reach the "
                              "user's folder only when the user runs `agentsbx apply %s`."
                            : "The workspace, %s, is the user's real folder: changes "
                              "take effect at once, and rollback does not undo them.",
                        settings.workspace, settings.id);
}

static const char *network_sentence(void)
{
    if (text_equal(settings_key("network"), "engine"))
        return "The network is open.";
    if (!settings_key("allow"))
        return "There is no network but loopback, so downloads and package installs fail: use what "
               "is installed.";
    return arena_printf("The network reaches only: %s (ports 80 and 443, unless one is given).",
                        text_equal(settings_key("allow"), "*") ? "public hosts"
                                                               : settings_key("allow"));
}

const char *describe_sandbox(void)
{
    static const struct {
        const char *key, *sentence;
    } limits[] = {
        {"memory", "Past memory=%s a process is killed: work in smaller pieces."},
        {"disk", "Past disk=%s writes fail: delete files."},
        {"pids", "At most pids=%s processes and threads can run."},
        {"file-size", "No file may pass file-size=%s."},
        {"output",
         "A command's output is cut at output=%s: write more to a file, and search that."},
        {"redact", "Output shows * in place of: %s. The files themselves are intact."},
        {"timeout", "After timeout=%s the sandbox is replaced by a new one, and only the workspace "
                    "is kept."},
    };
    string_list sentences = {0};

    LIST_APPEND(sentences, system_sentence());
    LIST_APPEND(sentences, workspace_sentence());
    LIST_APPEND(sentences, network_sentence());
    FOR_EACH_IN_ARRAY(limit, limits)
        if (settings_key(limit->key))
            LIST_APPEND(sentences, arena_printf(limit->sentence, settings_key(limit->key)));
    LIST_APPEND(sentences, "A line that starts with \"agentsbx:\" names the limit that was hit. "
                           "Only the user can change a limit, so ask if one blocks the task.");
    return text_join(sentences, " ");
}

const char *describe_deadline(void)
{
    const char *usual = duration_format((uint64_t)settings.usual_call);

    if (!settings.longest_call)
        return arena_printf("after %s, or after `timeout` seconds", usual);
    return arena_printf("after %s, or after `timeout` seconds (at most %s)", usual,
                        duration_format((uint64_t)settings.longest_call));
}

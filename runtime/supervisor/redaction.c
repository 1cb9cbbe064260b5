#include "supervisor/redaction.h"

#include "base/arena.h"
#include "base/text.h"
#include "stream/redact/redact.h"
#include "supervisor/supervisor.h"

int supervisor_redact_all(const struct supervisor *supervisor, string_list texts,
                          string_list *redacted)
{
    struct policy policy = *supervisor->job.policy;

    policy.redact = text_split(arena_printf("secrets,%s", text_join(policy.redact, ",")), ",");
    return redact_strings(&policy, supervisor->job.plan->secrets, texts, redacted);
}

const char *supervisor_redact(const struct supervisor *supervisor, const char *text)
{
    string_list redacted = {0};

    if (supervisor_redact_all(supervisor, (string_list){.items = &text, .count = 1}, &redacted) < 0)
        return "(not shown)";
    return redacted.items[0];
}

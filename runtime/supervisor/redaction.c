#include "supervisor/redaction.h"

#include "base/arena.h"
#include "supervisor/stop.h"
#include "supervisor/supervisor.h"

/* Between requests, its socket is readable only once it has died. */
static void on_redactor(void *context, short ready)
{
    struct supervisor *supervisor = context;

    (void)ready;
    redact_client_stop(supervisor->redactor);
    supervisor->redactor->lost = true;
    if (supervisor->phase <= PHASE_RUNNING)
        supervisor_stop(supervisor, END_OUTPUT);
}

int redaction_start(struct supervisor *supervisor)
{
    const struct supervisor_job *job = &supervisor->job;

    supervisor->redactor = arena_alloc(sizeof(*supervisor->redactor));
    loop_add(&supervisor->loop, &supervisor->redactor->socket, on_redactor, supervisor);
    return redact_client_open(supervisor->redactor, job->policy, job->plan->secrets,
                              job->state_dir);
}

void redaction_stop(struct supervisor *supervisor)
{
    if (supervisor->redactor)
        redact_client_stop(supervisor->redactor);
}

int supervisor_redact_all(const struct supervisor *supervisor, string_list texts,
                          string_list *redacted)
{
    return redact_client_texts(supervisor->redactor, texts, redacted);
}

const char *supervisor_redact(const struct supervisor *supervisor, const char *text)
{
    string_list redacted = {0};

    if (supervisor_redact_all(supervisor, (string_list){.items = &text, .count = 1}, &redacted) < 0)
        return "(not shown)";
    return redacted.items[0];
}

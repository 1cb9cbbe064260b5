/* The account that a supervisor gives of its command: the record, the audit log's entries, and a
 * pod's termination message. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"
#include "record/audit.h"
#include "record/store.h"
#include "stream/redact/redact.h"
#include "supervisor/supervisor.h"

enum { ARGS_SIZE_LIMIT = 16 << 10 };

static const char *const reasons[] = {
    [END_EXITED] = "exited",
    [END_SIGNALED] = "signaled",
    [END_TIMEOUT] = "timeout",
    [END_MEMORY] = "memory",
    [END_OUTPUT] = "output",
    [END_DISK] = "disk",
    [END_START_FAILED] = "start-failed",
    [END_CHECKPOINTED] = "checkpointed",
};

/* Secrets are kept out of what we store even if the streams may carry them. */
static int redact(const struct supervisor *supervisor, string_list texts, string_list *redacted)
{
    struct policy policy = *supervisor->job.policy;

    policy.redact = text_split(arena_printf("secrets,%s", text_join(policy.redact, ",")), ",");
    return redact_strings(&policy, supervisor->job.plan->secrets, texts, redacted);
}

const char *account_redact(const struct supervisor *supervisor, const char *text)
{
    string_list redacted = {0};

    if (redact(supervisor, (string_list){.items = &text, .count = 1}, &redacted) < 0)
        return "(not shown)";
    return redacted.items[0];
}

/* After redaction, so that no cut leaves half a secret. */
static string_list cut_to_size(string_list args)
{
    string_list kept = {0};
    size_t room = ARGS_SIZE_LIMIT;

    FOR_EACH(arg, args) {
        if (strlen(*arg) >= room) {
            LIST_APPEND(kept, arena_printf("%.*s...", (int)room, *arg));
            break;
        }
        LIST_APPEND(kept, *arg);
        room -= strlen(*arg) + 1;
    }
    return kept;
}

static struct json *optional_json(optional_uint number)
{
    return number.set ? json_uint(number.value) : json_new(JSON_NULL);
}

static struct json *seconds_json(optional_uint nanoseconds)
{
    return nanoseconds.set ? json_real((double)nanoseconds.value / SECOND, 3) : json_new(JSON_NULL);
}

static struct json *describe_stream(const struct relay *relay)
{
    struct output_counts counts =
        relay->output ? output_counts(relay->output) : (struct output_counts){0};
    struct json *stream = json_new(JSON_OBJECT);

    json_set(stream, "bytes", json_uint(counts.bytes));
    json_set(stream, "droppedBytes", json_uint(MIN(counts.dropped + relay->lost, counts.bytes)));
    json_set(stream, "redactions", json_uint(counts.redactions));
    return stream;
}

/* What only the end can tell. */
struct outcome {
    const char *reason;
    optional_uint exit_code, signal, wall, cpu, peak_memory;
};

static struct json *describe(const struct supervisor *supervisor, const struct outcome *outcome)
{
    struct json *record = json_new(JSON_OBJECT);

    json_set(record, "version", json_int(1));
    json_set(record, "id", json_string(supervisor->job.id));
    json_set(record, "args", json_strings(supervisor->account.args));
    json_set(record, "reason", json_string(outcome->reason));
    json_set(record, "exitCode", optional_json(outcome->exit_code));
    json_set(record, "signal", optional_json(outcome->signal));
    json_set(record, "startedAt", json_string(clock_format(supervisor->account.started_at, 3)));
    json_set(record, "wallSeconds", seconds_json(outcome->wall));
    json_set(record, "cpuSeconds", seconds_json(outcome->cpu));
    json_set(record, "peakMemoryBytes", optional_json(outcome->peak_memory));
    json_set(record, "stdout", describe_stream(&supervisor->streams.out));
    json_set(record, "stderr", describe_stream(&supervisor->streams.err));
    json_set(record, "violations", violations_describe(supervisor));
    json_set(record, "policy", policy_describe(supervisor->job.policy));
    json_set(record, "unenforced", json_strings(supervisor->job.plan->unenforced));
    return record;
}

int account_open(struct supervisor *supervisor)
{
    const struct supervisor_job *job = &supervisor->job;
    struct account *account = &supervisor->account;

    if (redact(supervisor, job->process->args, &account->args) < 0)
        return -1;
    account->args = cut_to_size(account->args);
    account->started_at = clock_wall();

    struct arena_block *mark = arena_mark();
    account->record =
        record_begin(job->records, job->id, job->exec_name != NULL,
                     describe(supervisor, &(struct outcome){.reason = "supervisor-lost"}));
    arena_release(mark);
    /* Not the errno's words: Docker would read them as a missing command. */
    if (account->record < 0)
        return error_new("cannot keep a record in %s (%s): mend that folder or pass --records",
                         job->records, strerrorname_np(error_number()) ?: "unknown error");
    return 0;
}

struct json *account_entry(const struct supervisor *supervisor, const char *event)
{
    struct json *entry = audit_entry(supervisor->job.id, event);

    json_set(entry, "exec", json_string(supervisor->job.exec_name));
    return entry;
}

void account_audit(const struct supervisor *supervisor, const struct json *entry)
{
    /* A full disk must not stop the supervision, and there is nobody to tell. */
    audit_write(supervisor->job.records, entry);
}

void account_start(struct supervisor *supervisor)
{
    struct json *entry = account_entry(supervisor, "start");

    supervisor->account.started_at = clock_wall();
    json_set(entry, "args", json_strings(supervisor->account.args));
    account_audit(supervisor, entry);
}

static optional_uint known(uint64_t value)
{
    return (optional_uint){value, true};
}

/* The keeper's figures count only what it reaped, so the cgroup's come first. */
static struct outcome measure(const struct supervisor *supervisor, int exit_code)
{
    const struct keeper_message *ending = &supervisor->ending;
    struct outcome outcome = {.reason = reasons[supervisor->reason]};
    const struct cgroup_usage *usage = &supervisor->limits.usage;

    if (supervisor->reason == END_START_FAILED)
        return outcome;
    outcome.exit_code = known((uint64_t)exit_code);
    outcome.signal = (optional_uint){WTERMSIG(ending->value), WIFSIGNALED(ending->value)};
    outcome.wall =
        known(supervisor->started ? (uint64_t)(supervisor->ended_at - supervisor->started) : 0);
    outcome.cpu =
        usage->cpu_nanoseconds.set ? usage->cpu_nanoseconds : known(ending->cpu_nanoseconds);
    outcome.peak_memory =
        usage->peak_memory_bytes.set ? usage->peak_memory_bytes : known(ending->peak_memory_bytes);
    return outcome;
}

/* Kubernetes shows this file in the pod's status. The sandbox has it as a mount of its own, so it
 * cannot have put anything else at the host's path. */
static void write_termination_message(const struct supervisor *supervisor, const char *reason)
{
    FOR_EACH(mount, supervisor->job.config->mounts) {
        struct stat status;

        if (!text_equal(mount->destination, "/dev/termination-log") || !mount->source ||
            text_listed(mount->options, "ro"))
            continue;
        OWNED_FD int found = open(mount->source, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (fstat(found, &status) < 0 || !S_ISREG(status.st_mode))
            continue;
        OWNED_FD int file = open(fd_path(found, NULL), O_WRONLY | O_TRUNC | O_NONBLOCK | O_CLOEXEC);
        if (file >= 0)
            dprintf(file, "agentsbx: stopped by %s\n", violation_setting(supervisor, reason));
    }
}

void account_close(struct supervisor *supervisor, int exit_code)
{
    static const char *const shown[] = {"reason", "exitCode", "signal", "violations"};
    enum end_reason reason = supervisor->reason;

    if (supervisor->account.record < 0)
        return;
    struct outcome outcome = measure(supervisor, exit_code);
    struct json *record = describe(supervisor, &outcome), *entry = account_entry(supervisor, "end");

    record_finish(&supervisor->account.record, record);
    FOR_EACH_IN_ARRAY(name, shown)
        json_set(entry, *name, json_get(record, *name));
    account_audit(supervisor, entry);
    if (supervisor->job.plan->in_pod && !supervisor->job.exec_name && reason >= END_TIMEOUT &&
        reason <= END_DISK)
        write_termination_message(supervisor, outcome.reason);
}

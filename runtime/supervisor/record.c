#include "supervisor/record.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"
#include "record/prune.h"
#include "record/store.h"
#include "supervisor/audit.h"
#include "supervisor/output_log.h"
#include "supervisor/redaction.h"
#include "supervisor/supervisor.h"

enum { ARGS_SIZE_LIMIT = 16 << 10, JSON_OUTPUT_LIMIT = 64 << 20 };

static const char *const reasons[] = {
    [END_EXITED] = "exited",
    [END_SIGNALED] = "signaled",
    [END_TIMEOUT] = "timeout",
    [END_MEMORY] = "memory",
    [END_OUTPUT] = "output",
    [END_DISK] = "disk",
    [END_START_FAILED] = "start-failed",
    [END_CHECKPOINTED] = "checkpointed",
    [END_SUSPENDED] = "suspended",
};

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
    if (supervisor->job.is_exec)
        json_set(record, "execId", json_string(supervisor->job.exec_id));
    json_set(record, "args", json_strings(supervisor->record.args));
    json_set(record, "reason", json_string(outcome->reason));
    json_set(record, "exitCode", optional_json(outcome->exit_code));
    json_set(record, "signal", optional_json(outcome->signal));
    json_set(record, "startedAt", json_string(clock_format(supervisor->record.started_at, 3)));
    json_set(record, "wallSeconds", seconds_json(outcome->wall));
    json_set(record, "cpuSeconds", seconds_json(outcome->cpu));
    json_set(record, "peakMemoryBytes", optional_json(outcome->peak_memory));
    json_set(record, "stdout", describe_stream(&supervisor->streams.out));
    json_set(record, "stderr", describe_stream(&supervisor->streams.err));
    json_set(record, "violations", violations_describe(supervisor));
    json_set(record, "notices", notices_describe(supervisor));
    if (supervisor->job.cell) {
        json_set(record, "cell", supervisor->job.cell);
        json_set(record, "warnings", supervisor->job.warnings);
    }
    json_set(record, "isolation", json_string(policy_value(supervisor->job.policy, "isolation")));
    json_set(record, "selfReported", json_strings(engine_self_reported(supervisor)));
    json_set(record, "policy", policy_describe(supervisor->job.policy));
    json_set(record, "unenforced", json_strings(supervisor->job.plan->unenforced));
    return record;
}

int supervisor_record_open(struct supervisor *supervisor)
{
    const struct supervisor_job *job = &supervisor->job;
    struct open_record *own = &supervisor->record;

    own->log = -1;
    /* `--json` holds the output in memory, outside the sandbox's limits. */
    if (job->reader == READER_JSON && supervisor->policy.output == POLICY_NONE)
        supervisor->policy.output = JSON_OUTPUT_LIMIT;
    if (supervisor_redact_all(supervisor, job->process->args, &own->args) < 0)
        return -1;
    own->args = cut_to_size(own->args);
    own->started_at = clock_wall();
    own->folder = record_folder(job->records, job->id, job->created);
    own->path = job->is_exec ? record_exec_path(own->folder, job->exec_id)
                             : record_new_main_path(own->folder);

    struct arena_block *mark = arena_mark();
    own->file = record_begin(own->path, job->is_exec ? NULL : job->state_file,
                             describe(supervisor, &(struct outcome){.reason = "supervisor-lost"}));
    arena_release(mark);
    /* The errno goes by its name, since Docker reads "no such file" as a missing command. */
    if (own->file < 0 || output_log_open(supervisor) < 0)
        return error_new("cannot keep a record in %s (%s): mend that folder or pass --records",
                         job->records, strerrorname_np(error_number()) ?: "unknown error");
    return 0;
}

void supervisor_record_start(struct supervisor *supervisor)
{
    const struct supervisor_job *job = &supervisor->job;
    struct json *entry = supervisor_audit_entry(supervisor, "start");

    supervisor->record.started_at = clock_wall();
    json_set(entry, "args", json_strings(supervisor->record.args));
    if (job->cell)
        json_set(entry, "warnings", job->warnings);
    supervisor_audit(supervisor, entry);
    if (job->is_exec && symlinkat(supervisor->socket_name, job->state_dir, job->exec_id) < 0)
        supervisor_notice(supervisor, "`kill --exec` cannot signal this command: %s",
                          strerror(errno));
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
    /* A cell has no keeper, and no cgroup whose peak would be its own. */
    if (supervisor->job.cell) {
        outcome.cpu = usage->cpu_nanoseconds;
        return outcome;
    }
    /* Only the guest can tell an exec's share. */
    if (supervisor->job.is_exec && supervisor->job.plan->engine.has_guest) {
        outcome.cpu = supervisor->engine.cpu;
        outcome.peak_memory = supervisor->engine.peak_memory;
        return outcome;
    }
    outcome.cpu =
        usage->cpu_nanoseconds.set ? usage->cpu_nanoseconds : known(ending->cpu_nanoseconds);
    outcome.cpu.value += (uint64_t)throttle_cpu_used(supervisor);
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

static uint64_t size_of(int file)
{
    off_t size = file < 0 ? 0 : lseek(file, 0, SEEK_END);

    return (uint64_t)MAX(size, 0);
}

static void store(struct supervisor *supervisor, const struct json *record)
{
    const struct supervisor_job *job = &supervisor->job;
    struct open_record *own = &supervisor->record;
    uint64_t stored = 2 * size_of(own->file) + size_of(own->log);

    /* After a rollback or a wake that failed, the sandbox's record is still the one before. */
    if (!job->is_exec && supervisor->reason == END_START_FAILED &&
        record_main_paths(own->folder).count > 1)
        unlink(own->path);
    record_finish(&own->file, record);
    if (job->is_exec)
        unlinkat(job->state_dir, job->exec_id, 0);
    prune_after(job->records, stored);
    fd_close(&own->log);
}

struct json *supervisor_record_close(struct supervisor *supervisor, int exit_code)
{
    static const char *const shown[] = {"reason", "exitCode", "signal", "violations"};
    enum end_reason reason = supervisor->reason;

    if (supervisor->record.file < 0)
        return NULL;
    struct outcome outcome = measure(supervisor, exit_code);
    struct json *record = describe(supervisor, &outcome),
                *entry = supervisor_audit_entry(supervisor, "end");

    FOR_EACH_IN_ARRAY(name, shown)
        json_set(entry, *name, json_get(record, *name));
    store(supervisor, record);
    supervisor_audit(supervisor, entry);
    if (supervisor->job.plan->in_pod && !supervisor->job.is_exec && reason >= END_TIMEOUT &&
        reason <= END_DISK)
        write_termination_message(supervisor, outcome.reason);
    return record;
}

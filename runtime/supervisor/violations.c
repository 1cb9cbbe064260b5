/* Each kind of violation is told once, to the command, the audit log and the operator's hook, and
 * counted from then on. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "hooks/violation.h"
#include "supervisor/audit.h"
#include "supervisor/redaction.h"
#include "supervisor/supervisor.h"

#define OTHERS "(others)"

static void say(struct supervisor *supervisor, const char *redacted)
{
    struct violations *violations = &supervisor->violations;
    const char *line = text_printable(redacted);

    if (violations->notice_count < NOTICE_SLOTS)
        violations->notices[violations->notice_count++] = strdup(line);
    if (supervisor->job.reader != READER_JSON)
        streams_say(&supervisor->streams, arena_printf("agentsbx: %s", line));
}

void supervisor_notice(struct supervisor *supervisor, const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    say(supervisor, supervisor_redact(supervisor, text));
}

static struct violation *find(struct violations *violations, const char *key, const char *detail)
{
    for (size_t i = 0; i < violations->count; i++) {
        struct violation *violation = &violations->items[i];

        if (text_equal(violation->key, key) && text_equal(violation->detail, detail))
            return violation;
    }
    return NULL;
}

static size_t count_of_key(const struct violations *violations, const char *key)
{
    size_t count = 0;

    for (size_t i = 0; i < violations->count; i++)
        count += text_equal(violations->items[i].key, key);
    return count;
}

/* Returns the entry if it is a new one. The first of a key keeps its detail, however late. */
static struct violation *tally(struct violations *violations, const char *key, const char *detail,
                               uint64_t count)
{
    if (violations->count >= VIOLATION_LIMIT && !find(violations, key, detail) &&
        count_of_key(violations, key))
        detail = OTHERS;
    struct violation *known = find(violations, key, detail);

    if (known)
        known->count += count;
    if (known || violations->count == VIOLATION_SLOTS)
        return NULL;
    struct violation *added = &violations->items[violations->count++];
    *added = (struct violation){strdup(key), strdup(detail), count};
    if (!added->key || !added->detail)
        abort();
    return added;
}

static void notify(struct supervisor *supervisor, const char *key, const char *text)
{
    size_t told = count_of_key(&supervisor->violations, key);

    if (told <= NOTICE_LIMIT)
        say(supervisor, arena_printf("%.1023s", text));
    else if (told == NOTICE_LIMIT + 1)
        supervisor_notice(supervisor, "further violations of %s are only recorded", key);
}

static void on_hook_failure(const void *supervisor, const char *how)
{
    struct json *entry = supervisor_audit_entry(supervisor, "hook-failed");

    json_set(entry, "error", json_string(how));
    supervisor_audit(supervisor, entry);
}

static void publish(struct supervisor *supervisor, const struct violation *violation,
                    const char *text)
{
    struct json *entry = supervisor_audit_entry(supervisor, "violation");
    const char *hook = supervisor->job.policy->on_violation;

    json_set(entry, "key", json_string(violation->key));
    json_set(entry, "detail", json_string(supervisor_redact(supervisor, violation->detail)));
    json_set(entry, "message", json_string(text));
    supervisor_audit(supervisor, entry);
    if (hook)
        violation_hook_start(hook, json_format(entry, false), on_hook_failure, supervisor);
}

void violation_report(struct supervisor *supervisor, const char *key, const char *detail,
                      uint64_t count, const char *text)
{
    const struct violation *violation = tally(&supervisor->violations, key, detail, count);

    if (!violation)
        return;
    text = supervisor_redact(supervisor, text);
    notify(supervisor, key, text);
    publish(supervisor, violation, text);
}

void violation_hear(struct supervisor *supervisor, const char *key, const char *detail,
                    const char *text)
{
    if (tally(&supervisor->violations, key, detail, 1))
        notify(supervisor, key, supervisor_redact(supervisor, text));
}

const char *violation_setting(const struct supervisor *supervisor, const char *key)
{
    return arena_printf("%s=%s", key, policy_value(supervisor->job.policy, key));
}

void violations_free(struct violations *violations)
{
    for (; violations->count; violations->count--) {
        free(violations->items[violations->count - 1].key);
        free(violations->items[violations->count - 1].detail);
    }
    while (violations->notice_count)
        free(violations->notices[--violations->notice_count]);
}

struct json *violations_describe(const struct supervisor *supervisor)
{
    struct json *all = json_new(JSON_ARRAY);

    for (size_t i = 0; i < supervisor->violations.count; i++) {
        const struct violation *violation = &supervisor->violations.items[i];
        struct json *entry = json_append(all, json_new(JSON_OBJECT));

        json_set(entry, "key", json_string(violation->key));
        json_set(entry, "detail", json_string(supervisor_redact(supervisor, violation->detail)));
        json_set(entry, "count", json_uint(violation->count));
    }
    return all;
}

struct json *notices_describe(const struct supervisor *supervisor)
{
    const struct violations *violations = &supervisor->violations;

    return json_strings(
        (string_list){(const char **)violations->notices, violations->notice_count, 0});
}

#include "stream/redact/redact.h"

#include <string.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/text.h"
#include "stream/redact/pattern.h"
#include "stream/redact/secrets.h"

struct redactor {
    struct secrets *secrets; /* or NULL */
    LIST(struct pattern *) patterns;
    struct window window;
    window_sink *sink;
    void *context;
};

static int add_pattern(struct redactor *redactor, const struct shape *shape)
{
    struct pattern *pattern = pattern_new(shape);

    if (!pattern)
        return error_wrap("redact");
    LIST_APPEND(redactor->patterns, pattern);
    return 0;
}

static int add_word(struct redactor *redactor, const struct policy *policy, const char *word)
{
    struct shape named = {.name = word, .expression = string_map_get(policy->patterns, word)};
    size_t before = redactor->patterns.count;

    for (const struct shape *shape = builtin_shapes; shape->name; shape++)
        if (text_equal(shape->name, word) && add_pattern(redactor, shape) < 0)
            return -1;
    if (redactor->patterns.count > before)
        return 0;
    if (!named.expression)
        return error_new("redact: the policy file has no pattern named \"%s\"", word);
    return add_pattern(redactor, &named);
}

static int prepare(struct redactor *redactor, const struct policy *policy, string_list secrets)
{
    FOR_EACH(word, policy->redact)
        if (!text_equal(*word, "secrets") && add_word(redactor, policy, *word) < 0)
            return -1;
    size_t history = redactor->patterns.count ? PATTERN_HISTORY : 0;

    if (secrets.count && text_listed(policy->redact, "secrets")) {
        redactor->secrets = secrets_new(secrets);
        if (!redactor->secrets)
            return -1;
        history = MAX(history, secrets_longest(redactor->secrets) + PATTERN_LOOKBEHIND);
    }
    return history ? window_open(&redactor->window, history) : 0;
}

struct redactor *redactor_new(const struct policy *policy, string_list secrets, window_sink *sink,
                              void *context)
{
    struct redactor *redactor = arena_alloc(sizeof(*redactor));

    redactor->sink = sink;
    redactor->context = context;
    if (prepare(redactor, policy, secrets) == 0)
        return redactor;
    redactor_free(redactor);
    return NULL;
}

void redactor_free(struct redactor *redactor)
{
    FOR_EACH(pattern, redactor->patterns)
        pattern_free(*pattern);
    window_close(&redactor->window);
}

bool redactor_is_idle(const struct redactor *redactor)
{
    return !redactor->secrets && !redactor->patterns.count;
}

static void search(struct redactor *redactor)
{
    struct window *window = &redactor->window;
    struct pattern_budget budget = {0};
    uint64_t settled = redactor->secrets ? secrets_search(redactor->secrets, window) : window->end;

    FOR_EACH(pattern, redactor->patterns) {
        uint64_t position = pattern_search(*pattern, window, &budget);

        settled = MIN(settled, position);
    }
    window_send(window, settled, redactor->sink, redactor->context);
    window_keep(window, settled - MIN(settled, PATTERN_LOOKBEHIND));
}

void redactor_write(struct redactor *redactor, const char *bytes, size_t size)
{
    if (redactor_is_idle(redactor)) {
        redactor->sink(redactor->context, bytes, size);
        return;
    }
    for (size_t done = 0; done < size; done += WINDOW_STEP) {
        window_append(&redactor->window, bytes + done, MIN(size - done, WINDOW_STEP));
        search(redactor);
    }
}

bool redactor_is_holding(const struct redactor *redactor)
{
    return redactor->window.sent < redactor->window.end;
}

void redactor_release(struct redactor *redactor)
{
    struct pattern_budget budget = {0};

    if (!redactor_is_holding(redactor))
        return;
    FOR_EACH(pattern, redactor->patterns)
        pattern_settle(*pattern, &redactor->window, &budget);
    window_send(&redactor->window, redactor->window.end, redactor->sink, redactor->context);
}

uint64_t redactor_count(const struct redactor *redactor)
{
    return redactor->window.redactions;
}

static void append(void *context, const char *bytes, size_t size)
{
    char **end = context;

    *end = mempcpy(*end, bytes, size);
}

int redact_strings(const struct policy *policy, string_list secrets, string_list texts,
                   string_list *redacted)
{
    /* As the lines of one stream, so that one redactor serves them all. */
    char *lines = text_join(texts, "\n"), *starred = arena_strdup(lines), *end = starred;
    struct redactor *redactor = redactor_new(policy, secrets, append, &end);

    if (!redactor)
        return -1;
    redactor_write(redactor, lines, strlen(lines));
    redactor_release(redactor);
    redactor_free(redactor);
    *redacted = (string_list){0};
    FOR_EACH(text, texts) {
        LIST_APPEND(*redacted, starred);
        starred += strlen(*text);
        *starred++ = '\0';
    }
    return 0;
}

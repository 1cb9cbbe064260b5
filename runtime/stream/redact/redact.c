#include "stream/redact/redact.h"

#include <sys/param.h>

#include "base/arena.h"
#include "base/text.h"
#include "stream/redact/pattern.h"

struct redactor {
    const struct secrets *secrets; /* or NULL */
    struct secrets_cursor cursor;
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

static int prepare(struct redactor *redactor, const struct policy *policy)
{
    FOR_EACH(word, policy->redact)
        if (!text_equal(*word, "secrets") && add_word(redactor, policy, *word) < 0)
            return -1;
    return window_open(&redactor->window, SECRETS_SIZE_LIMIT + PATTERN_HISTORY);
}

struct redactor *redactor_new(const struct policy *policy, window_sink *sink, void *context)
{
    struct redactor *redactor = arena_alloc(sizeof(*redactor));

    redactor->sink = sink;
    redactor->context = context;
    if (prepare(redactor, policy) == 0)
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

void redactor_use_secrets(struct redactor *redactor, const struct secrets *secrets)
{
    redactor->secrets = secrets;
    redactor->cursor = (struct secrets_cursor){.position = redactor->window.start};
}

static uint64_t search_secrets(struct redactor *redactor)
{
    if (!redactor->secrets)
        return redactor->window.end;
    return secrets_search(redactor->secrets, &redactor->cursor, &redactor->window);
}

static void search(struct redactor *redactor)
{
    struct window *window = &redactor->window;
    struct pattern_budget budget = {0};
    uint64_t settled = search_secrets(redactor);

    FOR_EACH(pattern, redactor->patterns) {
        uint64_t position = pattern_search(*pattern, window, &budget);

        settled = MIN(settled, position);
    }
    window_send(window, settled, redactor->sink, redactor->context);
    window_keep(window, settled - MIN(settled, PATTERN_LOOKBEHIND));
}

void redactor_write(struct redactor *redactor, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += WINDOW_STEP) {
        window_append(&redactor->window, bytes + done, MIN(size - done, WINDOW_STEP));
        search(redactor);
    }
}

void redactor_release(struct redactor *redactor, bool patient)
{
    struct window *window = &redactor->window;
    struct pattern_budget budget = {0};
    uint64_t until = window->end;

    if (window->sent == window->end)
        return;
    /* The secrets may have changed since the last write. */
    search_secrets(redactor);
    if (patient && redactor->secrets)
        until -= secrets_long_prefix(redactor->secrets, &redactor->cursor);
    FOR_EACH(pattern, redactor->patterns)
        pattern_settle(*pattern, window, &budget);
    window_send(window, until, redactor->sink, redactor->context);
}

uint64_t redactor_count(const struct redactor *redactor)
{
    return redactor->window.redactions;
}

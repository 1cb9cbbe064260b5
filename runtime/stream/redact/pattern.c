#include "stream/redact/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <sys/param.h>
#include <time.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/library.h"
#include "base/list.h"
#include "stream/redact/prefilter.h"

enum {
    STEP_LIMIT = 100000, /* PCRE2 counts afresh at each starting point */
    STRIDE = 256,        /* starting points in one call, so that a call is bounded too */
    STACK_LIMIT = 1 << 20,
    TRIES_PER_CHECK = 64,
    INTERPRETED_BYTES = 4 << 10,
    SLOW_MILLISECONDS = 10,
    BUDGET_MILLISECONDS = 200,
};

struct pattern {
    struct shape shape;
    struct prefilter prefilter;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    pcre2_jit_stack *stack;
    uint64_t position; /* every match that starts before this is hidden */
    bool is_compiled;  /* to machine code */
};

static LAZY(pcre2_code_free_8);
static LAZY(pcre2_compile_8);
static LAZY(pcre2_get_error_message_8);
static LAZY(pcre2_get_ovector_pointer_8);
static LAZY(pcre2_jit_compile_8);
static LAZY(pcre2_jit_stack_assign_8);
static LAZY(pcre2_jit_stack_create_8);
static LAZY(pcre2_jit_stack_free_8);
static LAZY(pcre2_match_8);
static LAZY(pcre2_match_context_create_8);
static LAZY(pcre2_match_context_free_8);
static LAZY(pcre2_match_data_create_8);
static LAZY(pcre2_match_data_free_8);
static LAZY(pcre2_pattern_info_8);
static LAZY(pcre2_set_heap_limit_8);
static LAZY(pcre2_set_match_limit_8);
static LAZY(pcre2_set_offset_limit_8);

static const struct library_symbol symbols[] = {
    LAZY_SYMBOL(pcre2_code_free_8),
    LAZY_SYMBOL(pcre2_compile_8),
    LAZY_SYMBOL(pcre2_get_error_message_8),
    LAZY_SYMBOL(pcre2_get_ovector_pointer_8),
    LAZY_SYMBOL(pcre2_jit_compile_8),
    LAZY_SYMBOL(pcre2_jit_stack_assign_8),
    LAZY_SYMBOL(pcre2_jit_stack_create_8),
    LAZY_SYMBOL(pcre2_jit_stack_free_8),
    LAZY_SYMBOL(pcre2_match_8),
    LAZY_SYMBOL(pcre2_match_context_create_8),
    LAZY_SYMBOL(pcre2_match_context_free_8),
    LAZY_SYMBOL(pcre2_match_data_create_8),
    LAZY_SYMBOL(pcre2_match_data_free_8),
    LAZY_SYMBOL(pcre2_pattern_info_8),
    LAZY_SYMBOL(pcre2_set_heap_limit_8),
    LAZY_SYMBOL(pcre2_set_match_limit_8),
    LAZY_SYMBOL(pcre2_set_offset_limit_8),
};

static int compile(struct pattern *pattern)
{
    uint32_t options = PCRE2_MULTILINE | PCRE2_NEVER_UTF, lookbehind = 0;
    PCRE2_UCHAR message[128];
    PCRE2_SIZE offset;
    int cause;

    options |= pattern->shape.prefixes ? PCRE2_ANCHORED : PCRE2_USE_OFFSET_LIMIT;
    pattern->code = lazy_pcre2_compile_8((PCRE2_SPTR)pattern->shape.expression,
                                         PCRE2_ZERO_TERMINATED, options, &cause, &offset, NULL);
    if (!pattern->code) {
        lazy_pcre2_get_error_message_8(cause, message, sizeof(message));
        return error_new("%s at offset %zu", (const char *)message, offset);
    }
    lazy_pcre2_pattern_info_8(pattern->code, PCRE2_INFO_MAXLOOKBEHIND, &lookbehind);
    if (lookbehind >= PATTERN_LOOKBEHIND)
        return error_new("it looks behind more than %d bytes: use \\K", PATTERN_LOOKBEHIND - 1);
    pattern->match = lazy_pcre2_match_data_create_8(1, NULL);
    pattern->limits = lazy_pcre2_match_context_create_8(NULL);
    if (!pattern->match || !pattern->limits)
        return error_new("out of memory");
    lazy_pcre2_set_match_limit_8(pattern->limits, STEP_LIMIT);
    lazy_pcre2_set_heap_limit_8(pattern->limits, STACK_LIMIT >> 10);
    return 0;
}

int pattern_load_library(void)
{
    return library_load("libpcre2-8.so.0", "libpcre2-8-0", symbols, ARRAY_SIZE(symbols));
}

struct pattern *pattern_new(const struct shape *shape)
{
    struct pattern *pattern = arena_alloc(sizeof(*pattern));

    pattern->shape = *shape;
    for (const char *const *prefix = shape->prefixes; prefix && *prefix; prefix++)
        prefilter_add(&pattern->prefilter, *prefix);
    if (pattern_load_library() < 0)
        return NULL;
    if (compile(pattern) == 0)
        return pattern;
    error_prefix("pattern \"%s\"", shape->name);
    pattern_free(pattern);
    return NULL;
}

void pattern_free(struct pattern *pattern)
{
    lazy_pcre2_match_data_free_8(pattern->match);
    lazy_pcre2_match_context_free_8(pattern->limits);
    lazy_pcre2_jit_stack_free_8(pattern->stack);
    lazy_pcre2_code_free_8(pattern->code);
}

static int64_t processor_time(void)
{
    struct timespec spent = {0};

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
    return spent.tv_sec * SECOND + spent.tv_nsec;
}

/* Processor time, since a loaded machine is no reason to hide text. Reading it is a system call, so
 * the count starts only once the wall clock says that the search is slow. */
static bool is_spent(struct pattern_budget *budget)
{
    int64_t now = clock_monotonic();

    budget->slow_at = budget->slow_at ?: now + SLOW_MILLISECONDS * MILLISECOND;
    if (now < budget->slow_at)
        return false;
    int64_t used = processor_time();
    budget->spent_at = budget->spent_at ?: used + BUDGET_MILLISECONDS * MILLISECOND;
    return used > budget->spent_at;
}

/* PCRE2 interprets a short stream in less time than this takes. */
static void make_machine_code(struct pattern *pattern)
{
    pattern->is_compiled = true;
    lazy_pcre2_jit_compile_8(pattern->code, PCRE2_JIT_COMPLETE | PCRE2_JIT_PARTIAL_HARD);
    pattern->stack = lazy_pcre2_jit_stack_create_8(32 << 10, STACK_LIMIT, NULL);
    lazy_pcre2_jit_stack_assign_8(pattern->limits, NULL, pattern->stack);
}

/* Tries the starting points from `from` up to `stop`. How far a match may see depends on its
 * position alone, so the result doesn't depend on how the stream was split. */
static int match(struct pattern *pattern, const struct window *window, uint64_t from, uint64_t stop,
                 bool final)
{
    uint64_t horizon = (from / PATTERN_SPAN + 2) * PATTERN_SPAN;
    uint32_t options = PCRE2_NOTEMPTY;

    if (!final && window->end < horizon)
        options |= PCRE2_PARTIAL_HARD;
    if (!pattern->is_compiled && from >= INTERPRETED_BYTES)
        make_machine_code(pattern);
    if (!pattern->shape.prefixes)
        lazy_pcre2_set_offset_limit_8(pattern->limits, stop - 1 - window->start);
    return lazy_pcre2_match_8(pattern->code, (PCRE2_SPTR)window->text,
                              MIN(window->end, horizon) - window->start, from - window->start,
                              options, pattern->match, pattern->limits);
}

/* Moves `*at` on. Returns false where only more text can tell. */
static bool advance(struct pattern *pattern, struct window *window, uint64_t *at, bool final)
{
    uint64_t stop = pattern->shape.prefixes ? *at + 1 : (*at / STRIDE + 1) * STRIDE;

    stop = MIN(stop, window->end);
    int result = match(pattern, window, *at, stop, final);
    const PCRE2_SIZE *found = lazy_pcre2_get_ovector_pointer_8(pattern->match);
    uint64_t from = window->start + found[0], to = window->start + found[1];

    if (result == PCRE2_ERROR_PARTIAL && from < stop) {
        *at = MAX(*at, from);
        return false;
    }
    if (result < 0) {
        if (result != PCRE2_ERROR_NOMATCH && result != PCRE2_ERROR_PARTIAL)
            window_hide(window, *at, stop);
        *at = stop;
    } else if (pattern->shape.confirm &&
               !pattern->shape.confirm(window->text + found[0], to - from)) {
        *at = from + 1;
    } else {
        window_hide(window, MIN(from, to), to);
        *at = MAX(to, *at + 1);
    }
    return true;
}

static uint64_t search(struct pattern *pattern, struct window *window,
                       struct pattern_budget *budget, bool final)
{
    uint64_t at = pattern->position;
    unsigned tries = 0;

    do {
        if (pattern->shape.prefixes)
            at = window->start + prefilter_find(&pattern->prefilter, window->text,
                                                at - window->start, window->end - window->start);
        if (at == window->end)
            break;
        /* A try at one prefix is quicker than a look at the clock. */
        if ((!pattern->shape.prefixes || tries++ % TRIES_PER_CHECK == 0) && is_spent(budget)) {
            window_hide(window, at, window->end);
            return window->end;
        }
    } while (advance(pattern, window, &at, final));
    return at;
}

uint64_t pattern_search(struct pattern *pattern, struct window *window,
                        struct pattern_budget *budget)
{
    pattern->position = search(pattern, window, budget, false);
    return pattern->position;
}

void pattern_settle(struct pattern *pattern, struct window *window, struct pattern_budget *budget)
{
    search(pattern, window, budget, true);
}

/* Finds a regular expression in a stream. */
#pragma once

#include "stream/redact/shapes.h"
#include "stream/redact/window.h"

enum {
    /* A match of up to this length is found whole. A longer one may be cut, at twice this. */
    PATTERN_SPAN = 8 << 10,
    PATTERN_LOOKBEHIND = 256,
    PATTERN_HISTORY = 2 * PATTERN_SPAN + PATTERN_LOOKBEHIND,
};

struct pattern;

/* The time that all patterns may take over one piece of text. It starts out zeroed. */
struct pattern_budget {
    int64_t slow_at, spent_at;
};

/* pattern_new does this itself, unless the process can no longer open files by then. */
int pattern_load_library(void);
/* NULL on error. */
struct pattern *pattern_new(const struct shape *shape);
void pattern_free(struct pattern *pattern);

/* Hides the matches that more text cannot change, and returns the position where one may have
 * begun. The window must keep PATTERN_LOOKBEHIND bytes before that. Text that takes too many steps
 * to search, or is left when the budget is spent, is hidden unsearched. */
uint64_t pattern_search(struct pattern *pattern, struct window *window,
                        struct pattern_budget *budget);
/* Hides what would match if the stream ended here. The search can still go on. */
void pattern_settle(struct pattern *pattern, struct window *window, struct pattern_budget *budget);

/* Memory that lives as long as the command, so that no caller frees and no allocation fails (the
 * process aborts instead). A loop that runs for long takes a mark and releases back to it. */
#pragma once

#include <stddef.h>

#include "base/error.h"

#define NEVER_NULL __attribute__((returns_nonnull))

/* Zeroed memory. */
void *arena_alloc(size_t size) NEVER_NULL;
void *arena_array(size_t count, size_t size) NEVER_NULL;

/* A copy with a NUL after it. */
void *arena_copy(const void *bytes, size_t size) NEVER_NULL;
char *arena_strdup(const char *text) NEVER_NULL;
char *arena_printf(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;

struct arena;
struct arena_block;
struct arena_block *arena_mark(void);
/* Frees all that was allocated since the mark. */
void arena_release(struct arena_block *mark);

/* Makes another arena the current one, and returns the one that was. NULL is an empty one. This is
 * for what must be freed before things that were allocated after it. */
struct arena *arena_swap(struct arena *other);

/* Typed lists in the arena. One that LIST_APPEND built has a zeroed item after its last, so a list
 * of strings is also an argv. An empty list may have no items at all. */
#pragma once

#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define LIST(type) \
    struct { \
        typeof(type) *items; \
        size_t count; \
        size_t capacity; \
    }

typedef LIST(const char *) string_list;

#define FOR_EACH(item, list) \
    for (typeof(*(list).items) *item = (list).items; \
         (item) && (item) < (list).items + (list).count; (item)++)

#define FOR_EACH_IN_ARRAY(item, array) \
    for (typeof(&(array)[0]) item = (array); (item) < (array) + ARRAY_SIZE(array); (item)++)

/* A copy of a list shares its items: append to only one of the two. */
#define LIST_APPEND(list, ...) \
    do { \
        (list).items = \
            list_grow((list).items, (list).count, &(list).capacity, sizeof(*(list).items)); \
        (list).items[(list).count] = (__VA_ARGS__); \
        (list).count++; \
    } while (0)

/* Returns items with room for one more and the zeroed end. */
void *list_grow(void *items, size_t count, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));

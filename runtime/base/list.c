#include "base/list.h"

#include <string.h>

#include "base/arena.h"

void *list_grow(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (items && count + 2 <= *capacity)
        return items;
    *capacity = 2 * count + 4;
    void *grown = arena_array(*capacity, item_size);
    return items ? memcpy(grown, items, count * item_size) : grown;
}

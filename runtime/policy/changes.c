#include "policy/changes.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"

static const char *spelled(const struct json *value)
{
    return json_format(value, false);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static struct json *missing_from(const struct json *list, const struct json *other)
{
    struct json *missing = json_new(JSON_ARRAY);
    const char **present = arena_array(other->children.count, sizeof(*present));

    for (size_t i = 0; i < other->children.count; i++)
        present[i] = spelled(other->children.items[i]);
    qsort(present, other->children.count, sizeof(*present), compare_texts);
    FOR_EACH(item, list->children)
        if (!bsearch(&(const char *){spelled(*item)}, present, other->children.count,
                     sizeof(*present), compare_texts))
            json_append(missing, *item);
    return missing;
}

static void add_change(struct json *changes, const char *path, struct json *before,
                       struct json *after)
{
    struct json *change = json_new(JSON_OBJECT);

    json_set(change, "path", json_string(path));
    if (before->kind == JSON_ARRAY) {
        size_t count = json_set(change, "removed", missing_from(before, after))->children.count;

        count += json_set(change, "added", missing_from(after, before))->children.count;
        if (count == 0)
            return;
    } else {
        /* json_set names the value, and the documents still need their own names. */
        json_set(change, "from", arena_copy(before, sizeof(*before)));
        json_set(change, "to", arena_copy(after, sizeof(*after)));
    }
    json_append(changes, change);
}

/* What an absent field compares as, beside one that is there. */
static struct json *absent_beside(const struct json *other)
{
    return json_new(other->kind == JSON_OBJECT || other->kind == JSON_ARRAY ? other->kind
                                                                            : JSON_NULL);
}

static const char *path_to(const char *path, const struct json *member)
{
    return *path ? arena_printf("%s.%s", path, member->key) : member->key;
}

static void compare(struct json *changes, const char *path, struct json *before, struct json *after)
{
    if (text_equal(spelled(before), spelled(after)))
        return;
    if (before->kind != JSON_OBJECT) {
        add_change(changes, path, before, after);
        return;
    }
    FOR_EACH(old, before->children)
        compare(changes, path_to(path, *old), *old,
                json_get(after, (*old)->key) ?: absent_beside(*old));
    FOR_EACH(fresh, after->children)
        if (!json_get(before, (*fresh)->key))
            compare(changes, path_to(path, *fresh), absent_beside(*fresh), *fresh);
}

struct json *changes_between(struct json *before, struct json *after)
{
    struct json *changes = json_new(JSON_ARRAY);

    compare(changes, "", before, after);
    return changes;
}

/* An Aho-Corasick automaton, behind a sieve. */
#include "stream/redact/secrets.h"

#include <string.h>
#include <sys/param.h>

#include "base/arena.h"
#include "stream/redact/prefilter.h"

/* A prefix of some value. Nodes are named by index, and 0 is the empty prefix. */
struct node {
    uint32_t child, sibling;
    uint32_t fallback; /* its longest proper suffix that is a node */
    uint32_t length;
    uint32_t match; /* the length of the longest value that it ends with, or 0 */
    char byte;
};

struct secrets {
    struct prefilter prefilter;
    struct node *nodes;
    uint32_t count, state;
    size_t longest;
    uint64_t position;
};

static uint32_t find_child(const struct node *nodes, uint32_t parent, char byte)
{
    uint32_t child = nodes[parent].child;

    while (child && nodes[child].byte != byte)
        child = nodes[child].sibling;
    return child;
}

static uint32_t step(const struct node *nodes, uint32_t state, char byte)
{
    for (;; state = nodes[state].fallback) {
        uint32_t child = find_child(nodes, state, byte);

        if (child || !state)
            return child;
    }
}

static void add_value(struct secrets *secrets, const char *value)
{
    struct node *nodes = secrets->nodes;
    uint32_t at = 0;

    prefilter_add(&secrets->prefilter, value);
    for (; *value; value++) {
        uint32_t child = find_child(nodes, at, *value);

        if (!child) {
            child = secrets->count++;
            nodes[child] = (struct node){
                .sibling = nodes[at].child, .length = nodes[at].length + 1, .byte = *value};
            nodes[at].child = child;
        }
        at = child;
    }
    nodes[at].match = nodes[at].length;
    secrets->longest = MAX(secrets->longest, nodes[at].length);
}

/* Breadth first, since a node's fallback is found through those of shorter ones. */
static void link_fallbacks(struct node *nodes, uint32_t count)
{
    struct arena_block *mark = arena_mark();
    uint32_t *queue = arena_array(count, sizeof(*queue));

    for (uint32_t next = 0, queued = 1; next < queued; next++) {
        uint32_t parent = queue[next];

        for (uint32_t child = nodes[parent].child; child; child = nodes[child].sibling) {
            struct node *node = &nodes[child];

            node->fallback = parent ? step(nodes, nodes[parent].fallback, node->byte) : 0;
            node->match = node->match ?: nodes[node->fallback].match;
            queue[queued++] = child;
        }
    }
    arena_release(mark);
}

/* A terminal turns each newline into CR LF. */
static const char *as_on_terminal(const char *value)
{
    char *shown = arena_array(strlen(value) + 1, 2), *end = shown;

    for (; *value; *end++ = *value++)
        if (*value == '\n')
            *end++ = '\r';
    return shown;
}

static size_t total_length(string_list values)
{
    size_t total = 0;

    FOR_EACH(value, values)
        total += strlen(*value);
    return total;
}

struct secrets *secrets_new(string_list values)
{
    struct secrets *secrets = arena_alloc(sizeof(*secrets));
    string_list spellings = {0};

    if (total_length(values) > SECRETS_SIZE_LIMIT) {
        error_record(0, "redact: the secrets in the environment exceed %d KiB: pass them as files",
                     SECRETS_SIZE_LIMIT >> 10);
        return NULL;
    }
    FOR_EACH(value, values) {
        if (strlen(*value) < PREFILTER_DEPTH)
            continue;
        LIST_APPEND(spellings, *value);
        if (strchr(*value, '\n'))
            LIST_APPEND(spellings, as_on_terminal(*value));
    }
    secrets->nodes = arena_array(total_length(spellings) + 1, sizeof(*secrets->nodes));
    secrets->count = 1;
    FOR_EACH(spelling, spellings)
        add_value(secrets, *spelling);
    link_fallbacks(secrets->nodes, secrets->count);
    return secrets;
}

size_t secrets_longest(const struct secrets *secrets)
{
    return secrets->longest;
}

uint64_t secrets_search(struct secrets *secrets, struct window *window)
{
    const struct node *nodes = secrets->nodes;
    size_t at = secrets->position - window->start, size = window->end - window->start;
    uint32_t state = secrets->state;

    while (at < size) {
        if (!state && (at = prefilter_find(&secrets->prefilter, window->text, at, size)) == size)
            break;
        state = step(nodes, state, window->text[at++]);
        if (nodes[state].match)
            window_hide(window, window->start + at - nodes[state].match, window->start + at);
    }
    secrets->state = state;
    secrets->position = window->end;
    /* A whole value that nothing can extend need not be held back. */
    while (state && !nodes[state].child)
        state = nodes[state].fallback;
    return window->end - nodes[state].length;
}

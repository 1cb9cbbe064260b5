/* An Aho-Corasick automaton, behind a prefilter. */
#include "stream/redact/secrets.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/arena.h"
#include "stream/redact/prefilter.h"
#include "stream/redact/spellings.h"

/* A prefix is long from this many bytes, or from half of its value. */
enum { LONG_PREFIX = 8 };

/* A prefix of some spelling. Nodes are named by index, and 0 is the empty prefix. */
struct node {
    uint32_t child, sibling;
    uint32_t fallback; /* its longest proper suffix that is a node */
    uint32_t match;    /* how far back the longest value that is complete here began, or 0 */
    uint32_t open;     /* the same for a value that more text may complete */
    uint8_t shown;     /* bytes at the end of `match` that are not the value's */
    bool is_long;      /* of `open` */
    char byte;
};

struct secrets {
    struct prefilter prefilter;
    struct node *nodes;
    uint32_t count, capacity;
    bool too_large;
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

static uint32_t add_node(struct secrets *secrets, char byte)
{
    if (secrets->count == secrets->capacity) {
        secrets->capacity = 2 * secrets->capacity + 256;
        secrets->nodes = reallocarray(secrets->nodes, secrets->capacity, sizeof(struct node));
        if (!secrets->nodes)
            abort();
    }
    secrets->nodes[secrets->count] = (struct node){.byte = byte};
    return secrets->count++;
}

static void add_match(struct node *node, uint32_t match, uint8_t shown)
{
    if (!match)
        return;
    node->shown = node->match ? MIN(node->shown, shown) : shown;
    node->match = MAX(node->match, match);
}

static void add_spelling(void *context, const struct spelling *spelling)
{
    struct secrets *secrets = context;
    size_t length = strlen(spelling->text), whole = length - spelling->shown_before;
    uint32_t at = 0;

    prefilter_add(&secrets->prefilter, spelling->text);
    for (size_t depth = 1; depth <= length; depth++) {
        char byte = spelling->text[depth - 1];
        uint32_t child = find_child(secrets->nodes, at, byte);
        uint32_t begun = (uint32_t)(depth - MIN(depth, spelling->shown_before));

        secrets->too_large |= !child && secrets->count > SECRETS_SIZE_LIMIT;
        if (secrets->too_large)
            return;
        if (!child) {
            child = add_node(secrets, byte);
            secrets->nodes[child].sibling = secrets->nodes[at].child;
            secrets->nodes[at].child = child;
        }
        struct node *node = &secrets->nodes[at = child];
        if (depth == length) {
            add_match(node, begun, (uint8_t)spelling->shown_after);
        } else {
            node->open = MAX(node->open, begun);
            /* A whole line never waits: it may be a server's reply. */
            node->is_long |= byte != '\n' && (begun >= LONG_PREFIX || 2 * (size_t)begun >= whole);
        }
    }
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
            const struct node *suffix = &nodes[node->fallback];
            add_match(node, suffix->match, suffix->shown);
            node->open = MAX(node->open, suffix->open);
            node->is_long |= suffix->is_long;
            queue[queued++] = child;
        }
    }
    arena_release(mark);
}

struct secrets *secrets_new(string_list known)
{
    struct secrets *secrets = calloc(1, sizeof(*secrets));

    if (!secrets)
        abort();
    add_node(secrets, '\0');
    FOR_EACH(secret, known)
        spellings_of(*secret, add_spelling, secrets);
    if (secrets->too_large) {
        secrets_free(secrets);
        error_record(0,
                     "redact: the sandbox's secrets exceed %d MiB in all their quoted forms: pass "
                     "them as files",
                     SECRETS_SIZE_LIMIT >> 20);
        return NULL;
    }
    link_fallbacks(secrets->nodes, secrets->count);
    return secrets;
}

void secrets_free(struct secrets *secrets)
{
    if (secrets)
        free(secrets->nodes);
    free(secrets);
}

uint64_t secrets_search(const struct secrets *secrets, struct secrets_cursor *cursor,
                        struct window *window)
{
    const struct node *nodes = secrets->nodes;
    size_t at = cursor->position - window->start, size = window->end - window->start;
    uint32_t state = cursor->state;

    while (at < size) {
        if (!state && (at = prefilter_find(&secrets->prefilter, window->text, at, size)) == size)
            break;
        state = step(nodes, state, window->text[at++]);
        if (nodes[state].match)
            window_hide(window, window->start + at - nodes[state].match,
                        window->start + at - nodes[state].shown);
    }
    *cursor = (struct secrets_cursor){state, window->end};
    return window->end - nodes[state].open;
}

size_t secrets_long_prefix(const struct secrets *secrets, const struct secrets_cursor *cursor)
{
    const struct node *node = &secrets->nodes[cursor->state];

    return node->is_long ? node->open : 0;
}

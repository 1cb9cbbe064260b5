#include "stream/redact/window.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/error.h"

/* An entry in each of `reach`, `text` and `starred`. */
enum { BYTES_PER_POSITION = sizeof(uint32_t) + 2 };

int window_open(struct window *window, size_t history)
{
    /* Twice the history, since window_keep waits until it can drop as much as it moves. */
    size_t capacity = 2 * history + WINDOW_STEP;
    uint32_t *pages = mmap(NULL, capacity * BYTES_PER_POSITION, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (pages == MAP_FAILED)
        return error_errno("reserve memory for redact");
    *window = (struct window){.reach = pages, .capacity = capacity};
    window->starred = (char *)(pages + capacity);
    window->text = window->starred + capacity;
    return 0;
}

void window_close(struct window *window)
{
    if (window->reach)
        munmap(window->reach, window->capacity * BYTES_PER_POSITION);
    *window = (struct window){0};
}

void window_append(struct window *window, const char *bytes, size_t size)
{
    memcpy(window->text + (window->end - window->start), bytes, size);
    window->end += size;
}

void window_hide(struct window *window, uint64_t from, uint64_t to)
{
    if (to <= window->sent)
        return;
    if (from < window->sent && window->hidden_until >= window->sent) {
        window->hidden_until = MAX(window->hidden_until, to);
        return;
    }
    from = MAX(from, window->sent);
    uint32_t *reach = &window->reach[from - window->start];
    *reach = MAX(*reach, (uint32_t)(to - from));
    window->marked_until = MAX(window->marked_until, from + 1);
}

static const char *star(struct window *window, uint64_t until)
{
    char *starred = window->starred;

    for (uint64_t at = window->sent; at < until; at++) {
        uint32_t *reach = &window->reach[at - window->start];

        if (*reach) {
            window->redactions += at >= window->hidden_until;
            window->hidden_until = MAX(window->hidden_until, at + *reach);
            *reach = 0;
        }
        *starred++ = (char)(at < window->hidden_until ? '*' : window->text[at - window->start]);
    }
    return window->starred;
}

void window_send(struct window *window, uint64_t until, window_sink *sink, void *context)
{
    if (until <= window->sent)
        return;
    size_t size = until - window->sent;
    const char *bytes = MAX(window->marked_until, window->hidden_until) > window->sent
                            ? star(window, until)
                            : window->text + (window->sent - window->start);

    window->sent = until;
    sink(context, bytes, size);
}

void window_keep(struct window *window, uint64_t from)
{
    from = MAX(MIN(from, window->sent), window->start);
    size_t dropped = from - window->start, kept = window->end - from;

    if (dropped < kept)
        return;
    memcpy(window->text, window->text + dropped, kept);
    if (window->marked_until > from) {
        size_t marks = (window->marked_until - from) * sizeof(*window->reach);

        memcpy(window->reach, window->reach + dropped, marks);
        memset(window->reach + dropped, 0, marks);
    }
    window->start = from;
}

/* The part of a stream that is being searched. Positions count from the start of the stream. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Gets what is to be passed on. */
typedef void window_sink(void *context, const char *bytes, size_t size);

struct window {
    char *text;      /* as it was written: searches never see each other's stars */
    uint32_t *reach; /* for each byte, the length of the longest match that starts there */
    char *starred;
    size_t capacity;
    uint64_t start, end;   /* of `text` */
    uint64_t sent;         /* all before this has been passed on */
    uint64_t marked_until; /* `reach` is zero from here */
    uint64_t hidden_until; /* the end of the matches that began before `sent` */
    uint64_t redactions;   /* matches that overlap count as one */
};

/* The most that one window_append takes. */
enum { WINDOW_STEP = 64 << 10 };

/* `history` is the most that will ever be kept. No page is touched before it is needed. */
int window_open(struct window *window, size_t history);
void window_close(struct window *window);

void window_append(struct window *window, const char *bytes, size_t size);
/* Marks a match. What was already sent of it stays as it was. */
void window_hide(struct window *window, uint64_t from, uint64_t to);
/* Passes on all before a position, with stars for what is hidden. */
void window_send(struct window *window, uint64_t until, window_sink *sink, void *context);
/* Lets go of what was sent, except from a position on. */
void window_keep(struct window *window, uint64_t from);

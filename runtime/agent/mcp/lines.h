/* Splitting a stream into lines of JSON, in bounded memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum { ID_LIMIT = 256 };

/* Finds the top-level "id" of a message that cannot be parsed, so that its sender gets the error
 * and does not wait for ever. It takes the message in pieces, and starts zeroed. */
struct id_scanner {
    size_t depth, size;
    bool in_string, escaped, done;
    char member[ID_LIMIT + sizeof("\"id\":")]; /* the current one, without white space */
};

void id_scan(struct id_scanner *scanner, const char *bytes, size_t size);
/* The id as JSON text, or NULL. */
const char *id_found(const struct id_scanner *scanner);

/* Set `limit`, and zero the rest. */
struct line_reader {
    size_t limit;
    char *bytes;
    size_t start, searched, end, capacity;
    bool overlong;
    struct id_scanner scanner;
};

struct line {
    const char *text; /* without its line feed; valid until the next fill. NULL past the limit */
    size_t size;
    struct id_scanner scanner; /* of a line past the limit */
};

/* One read: its count, 0 at the end, or -1. */
ssize_t lines_fill(struct line_reader *reader, int fd);
/* Takes the next whole line, if there is one. Take all of them before the next fill. */
bool lines_next(struct line_reader *reader, struct line *line);
/* Makes a whole line of what is left at the end of the stream. */
void lines_finish(struct line_reader *reader);
void lines_free(struct line_reader *reader);

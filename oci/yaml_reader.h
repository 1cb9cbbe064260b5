/* What yaml.c, which reads collections, shares with yaml_scalar.c. */
#pragma once

#include <string.h>

#include "oci/json.h"

/* Over text whose lines all end in \n, and which ends in NUL. */
struct yaml_reader {
    const char *at, *line_start;
    size_t line, values;
};

enum yaml_context { YAML_KEY, YAML_BLOCK, YAML_FLOW };

static inline void yaml_advance(struct yaml_reader *reader)
{
    if (*reader->at++ == '\n') {
        reader->line++;
        reader->line_start = reader->at;
    }
}

static inline int yaml_column(const struct yaml_reader *reader)
{
    return (int)(reader->at - reader->line_start);
}

/* The end of the text counts too. */
static inline bool yaml_is_blank(char character)
{
    return strchr(" \t\n", character);
}

/* At the end of the text, or at a line's --- or ... */
static inline bool yaml_at_end(const struct yaml_reader *reader)
{
    const char *at = reader->at;

    return !*at ||
           (at == reader->line_start &&
            (strncmp(at, "---", 3) == 0 || strncmp(at, "...", 3) == 0) && yaml_is_blank(at[3]));
}

/* `parent` is the column of the collection that holds the scalar, or -1. NULL on error. */
const char *yaml_scalar(struct yaml_reader *reader, int parent, enum yaml_context context);

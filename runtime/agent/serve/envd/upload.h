/* Decoding the body of an upload: gzip, and multipart/form-data. Both work on a stream, in fixed
 * memory. A malformed body is EINVAL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct byte_source {
    /* The next bytes, 0 at the end, or -1 with an error. */
    ssize_t (*read)(struct byte_source *source, void *bytes, size_t size);
    void *context;
};

/* Loads zlib, and makes a source of what `packed` unpacks to. More than `limit` bytes is EFBIG. */
int gunzip_open(struct byte_source *packed, uint64_t limit, struct byte_source *plain);

struct part_sink {
    /* For each part whose name is "file". `filename` may be NULL. */
    int (*begin)(struct part_sink *sink, const char *filename);
    int (*data)(struct part_sink *sink, const void *bytes, size_t size);
    int (*end)(struct part_sink *sink);
    void *context;
};

/* `content_type` is the header, which names the boundary. */
int multipart_parse(const char *content_type, struct byte_source *source, struct part_sink *sink);

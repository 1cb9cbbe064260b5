/* The body of an upload to E2B's /files. The first byte chooses gzip and the size of each read. */
#include "agent/serve/envd/upload.h"

#include "conformance/fuzz/fuzz.h"

enum { PLAIN_LIMIT = 1 << 20 };

struct body {
    const uint8_t *bytes;
    size_t size, step;
};

struct digest {
    uint64_t hash;
    bool in_file;
};

static ssize_t read_body(struct byte_source *source, void *bytes, size_t size)
{
    struct body *body = source->context;

    assert(size);
    size = size < body->step ? size : body->step;
    size = size < body->size ? size : body->size;
    memcpy(bytes, body->bytes, size);
    body->bytes += size;
    body->size -= size;
    return (ssize_t)size;
}

static int on_data(struct part_sink *sink, const void *bytes, size_t size)
{
    struct digest *digest = sink->context;

    assert(digest->in_file);
    for (size_t i = 0; i < size; i++)
        digest->hash = digest->hash * 31 + ((const uint8_t *)bytes)[i];
    return 0;
}

static int on_begin(struct part_sink *sink, const char *filename)
{
    struct digest *digest = sink->context;

    assert(!digest->in_file);
    digest->in_file = true;
    return on_data(sink, filename ?: "", strlen(filename ?: "") + 1);
}

static int on_end(struct part_sink *sink)
{
    on_data(sink, "", 1);
    ((struct digest *)sink->context)->in_file = false;
    return 0;
}

/* A hash of the files, or 0 if the body is refused. */
static uint64_t parse(const char *type, struct body body, bool gzip)
{
    struct byte_source packed = {read_body, &body}, plain = packed;
    struct digest digest = {1, false};
    struct part_sink sink = {on_begin, on_data, on_end, &digest};

    if ((gzip && gunzip_open(&packed, PLAIN_LIMIT, &plain) < 0) ||
        multipart_parse(type, &plain, &sink) < 0)
        return 0;
    assert(!digest.in_file);
    return digest.hash;
}

/* The rest of the first line is the Content-Type. */
static void fuzz(const uint8_t *bytes, size_t size, const char *text)
{
    size_t start = strcspn(text, "\n") + 1;

    if (start < 2 || start > size)
        return;

    const char *type = arena_copy(text + 1, start - 2);
    bool gzip = bytes[0] & 1;
    uint64_t whole = parse(type, (struct body){bytes + start, size - start, SIZE_MAX}, gzip);
    uint64_t pieces =
        parse(type, (struct body){bytes + start, size - start, bytes[0] / 2U + 1}, gzip);
    /* With gzip, damage after the form's end is seen only by a read that reaches it. */
    assert(gzip || whole == pieces);
}

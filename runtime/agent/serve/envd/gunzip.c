#include <inttypes.h>
#include <zlib.h>

#include "agent/serve/envd/message.h"
#include "agent/serve/envd/upload.h"
#include "base/arena.h"
#include "base/library.h"

enum { GZIP_ONLY = 16 + MAX_WBITS };

static LAZY(inflateInit2_);
static LAZY(inflate);
static LAZY(inflateReset);

struct gunzip {
    struct byte_source *packed;
    z_stream stream;
    bool between_members; /* a gzip stream may be several in a row */
    uint64_t total, limit;
    unsigned char input[64 << 10];
};

/* zlib allocates as it reads, so the reader must not release the arena around a read. */
static void *allocate(void *unused, unsigned count, unsigned size)
{
    (void)unused;
    return arena_array(count, size);
}

static void keep(void *unused, void *memory)
{
    (void)unused;
    (void)memory;
}

static ssize_t read_plain(struct byte_source *source, void *bytes, size_t size)
{
    struct gunzip *gunzip = source->context;
    z_stream *stream = &gunzip->stream;

    stream->next_out = bytes;
    stream->avail_out = (unsigned)size;
    while (stream->avail_out == size) {
        if (!stream->avail_in) {
            ssize_t got =
                gunzip->packed->read(gunzip->packed, gunzip->input, sizeof(gunzip->input));

            if (got < 0 || (got == 0 && gunzip->between_members))
                return got;
            stream->next_in = gunzip->input;
            stream->avail_in = (unsigned)got;
        }

        int status = lazy_inflate(stream, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END)
            return error_as(EINVAL, "malformed gzip: %s", stream->msg ?: "it is cut short");
        gunzip->between_members = status == Z_STREAM_END;
        if (gunzip->between_members)
            lazy_inflateReset(stream);
    }
    size -= stream->avail_out;
    if ((gunzip->total += size) > gunzip->limit)
        return error_as(EFBIG, "the upload unpacks to more than the limit of %" PRIu64 " bytes",
                        gunzip->limit);
    return (ssize_t)size;
}

int gunzip_open(struct byte_source *packed, uint64_t limit, struct byte_source *plain)
{
    static const struct library_symbol symbols[] = {
        LAZY_SYMBOL(inflateInit2_), LAZY_SYMBOL(inflate), LAZY_SYMBOL(inflateReset)};
    struct gunzip *gunzip = arena_alloc(sizeof(*gunzip));

    if (library_load("libz.so.1", "zlib1g", symbols, ARRAY_SIZE(symbols)) < 0)
        return -1;
    gunzip->packed = packed;
    gunzip->limit = limit;
    gunzip->stream.zalloc = allocate;
    gunzip->stream.zfree = keep;
    if (lazy_inflateInit2_(&gunzip->stream, GZIP_ONLY, ZLIB_VERSION, sizeof(z_stream)) != Z_OK)
        return error_new("zlib could not be started");
    *plain = (struct byte_source){read_plain, gunzip};
    return 0;
}

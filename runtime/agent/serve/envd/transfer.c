/* GET and POST /files. An upload passes from the request through a confined decoder to the guest,
 * and no part of it is stored on the host. */
#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "agent/serve/envd/routes.h"
#include "agent/serve/envd/terms.h"
#include "agent/serve/envd/upload.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/task.h"
#include "base/text.h"
#include "linux/confine.h"

#define BYTES_TYPE "application/octet-stream"
#define METADATA_HEADER "X-Metadata-"

enum { METADATA_KEY_LIMIT = 246, METADATA_LIMIT = 4096, REPLY_BYTES = 32 << 20 };

struct decoder {
    const char *path; /* of the query, or NULL */
    const char *form; /* the Content-Type of a form, or NULL for a bare file */
    bool gzip;
    int body[2], guest;
    size_t files;
};

/* Answers with the current error. */
static int refuse(struct http_request *request)
{
    static const struct {
        int status, numbers[6];
    } statuses[] = {
        {400, {EINVAL, EISDIR, ENOTDIR, ENAMETOOLONG, ELOOP, ENXIO}},
        {401, {ENOKEY}},
        {403, {EACCES, EPERM, EROFS}},
        {404, {ENOENT}},
        {413, {EFBIG}},
        {507, {ENOSPC, EDQUOT}},
    };

    FOR_EACH_IN_ARRAY(entry, statuses)
        FOR_EACH_IN_ARRAY(number, entry->numbers)
            if (*number && *number == error_number() && !request->answered)
                return http_refuse(request, entry->status, "%s", arena_strdup(error_message()));
    return -1;
}

static int send_contents(struct http_request *request, struct guest_link *link)
{
    struct envelope data;
    int more = guest_next(link, &data);

    if (more <= 0)
        return more < 0 ? -1 : http_respond(request, 200, BYTES_TYPE, "", 0);
    /* With no length, since a file may grow, and those of /proc state none. */
    if (http_begin(request, 200, BYTES_TYPE, -1) < 0)
        return -1;
    for (struct arena_block *mark = arena_mark(); more > 0; more = guest_next(link, &data)) {
        if (http_write(request, data.bytes, data.size) < 0)
            return -1;
        arena_release(mark);
    }
    return more < 0 ? -1 : http_end(request);
}

int transfer_download(struct http_request *request, const struct lease *lease)
{
    const char *path = http_query(request, "path");
    struct guest_link link;

    if (text_empty(path))
        return http_refuse(request, 400, "the query needs a path");
    if (terms_start_guest(&link, lease, http_query(request, "username"), WORDS("read", path)) < 0)
        return refuse(request);

    int result = send_contents(request, &link);
    guest_close(&link);
    return result < 0 ? refuse(request) : 0;
}

static ssize_t read_body(struct byte_source *source, void *bytes, size_t size)
{
    const struct decoder *decoder = source->context;
    static struct envelope chunk;
    static char held[GUEST_CHUNK];

    /* The body comes in envelopes, so that its end cannot be mistaken for a client that left. */
    if (!chunk.size && chunk.kind != GUEST_END) {
        struct arena_block *mark = arena_mark();

        if (envelope_receive(decoder->body[0], sizeof(held), &chunk) < 0)
            return -1;
        chunk.bytes = memcpy(held, chunk.bytes, chunk.size);
        arena_release(mark);
    }
    size = size < chunk.size ? size : chunk.size;
    memcpy(bytes, chunk.bytes, size);
    chunk.bytes += size;
    chunk.size -= size;
    return (ssize_t)size;
}

static int begin_file(struct part_sink *sink, const char *filename)
{
    struct decoder *decoder = sink->context;
    const char *path = decoder->path ? decoder->path : filename;

    if (!path || !*path)
        return error_as(EINVAL, "a file has no name: give path in the query, or a filename");
    if (decoder->files++ && decoder->path)
        return error_as(EINVAL, "the query's path is for one file: leave it out for several");
    return envelope_send(decoder->guest, GUEST_BEGIN, path, strlen(path));
}

static int pass_data(struct part_sink *sink, const void *bytes, size_t size)
{
    return envelope_send(((struct decoder *)sink->context)->guest, GUEST_DATA, bytes, size);
}

static int end_file(struct part_sink *sink)
{
    return envelope_send(((struct decoder *)sink->context)->guest, GUEST_END, NULL, 0);
}

static int pass_bare(struct byte_source *source, struct part_sink *sink)
{
    static char chunk[GUEST_CHUNK];

    if (sink->begin(sink, NULL) < 0)
        return -1;
    for (ssize_t size; (size = source->read(source, chunk, sizeof(chunk))) != 0;)
        if (size < 0 || sink->data(sink, chunk, (size_t)size) < 0)
            return -1;
    return sink->end(sink);
}

/* In a process of its own. */
static int decode(void *context)
{
    static const struct confine_call calls[] = {CONFINE_ANY(read), CONFINE_ANY(write)};
    struct decoder *decoder = context;
    struct byte_source body = {read_body, decoder}, plain = body;
    struct part_sink sink = {begin_file, pass_data, end_file, decoder};

    fd_close(&decoder->body[1]);
    if ((decoder->gzip && gunzip_open(&body, HTTP_UPLOAD_LIMIT, &plain) < 0) ||
        confine_process(calls, ARRAY_SIZE(calls)) < 0 ||
        (decoder->form ? multipart_parse(decoder->form, &plain, &sink) : pass_bare(&plain, &sink)) <
            0)
        return -1;
    if (!decoder->files)
        return error_as(EINVAL, "the form has no part named \"file\"");
    return envelope_send(decoder->guest, GUEST_DONE, NULL, 0);
}

/* A decoder that stops reading is no failure here: it has its own result. */
static int feed(struct http_request *request, int decoder)
{
    static char chunk[GUEST_CHUNK];

    for (;;) {
        ssize_t size = http_read(request, chunk, sizeof(chunk));

        if (size < 0)
            return -1;
        if (envelope_send(decoder, size ? GUEST_DATA : GUEST_END, chunk, (size_t)size) < 0 || !size)
            return 0;
    }
}

static int send_files(struct http_request *request, struct decoder *decoder)
{
    struct task task;

    if (pipe2(decoder->body, O_CLOEXEC) < 0)
        return error_errno("make a pipe");

    int started = task_start(&task, decode, decoder);
    fd_close(&decoder->body[0]);
    int fed = started < 0 ? -1 : feed(request, decoder->body[1]);
    struct error cause = error_save();
    fd_close(&decoder->body[1]);

    int decoded = started < 0 ? -1 : task_finish(&task);
    if (fed < 0) {
        error_restore(&cause);
        return -1;
    }
    /* Likewise a guest that stopped reading. */
    return decoded < 0 && error_number() != EPIPE ? -1 : 0;
}

static int collect_written(struct guest_link *link, struct json *written)
{
    struct envelope message;
    struct file_entry entry;
    int more;

    for (size_t bytes = 0; (more = guest_next(link, &message)) > 0;) {
        if ((bytes += message.size) > REPLY_BYTES || file_entry_parse(&message, &entry) < 0 ||
            !entry.exists)
            return error_new("the file call gave a malformed entry");

        struct json *full = filesystem_entry_json(&entry);
        struct json *info = json_append(written, message_with("name", json_get(full, "name")));
        json_set(info, "path", json_string(entry.path));
        json_set(info, "type", json_string("file"));
        if (entry.metadata.count)
            json_set(info, "metadata", json_get(full, "metadata"));
    }
    return more;
}

static bool is_printable(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

static int add_metadata(const struct http_request *request, string_list *args)
{
    size_t total = 0;

    FOR_EACH(header, request->headers) {
        if (strncasecmp(header->name, METADATA_HEADER, strlen(METADATA_HEADER)) != 0)
            continue;

        char *key = arena_strdup(header->name + strlen(METADATA_HEADER));
        for (char *letter = key; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
        total += strlen("user.e2b.") + strlen(key) + strlen(header->value);
        if (!*key || strlen(key) > METADATA_KEY_LIMIT || total > METADATA_LIMIT ||
            !is_printable(key) || !is_printable(header->value))
            return error_as(EINVAL,
                            "metadata must be printable ASCII, with keys of 1 to %d bytes, and %d "
                            "bytes in all",
                            METADATA_KEY_LIMIT, METADATA_LIMIT);
        LIST_APPEND(*args, key);
        LIST_APPEND(*args, http_header(request, header->name));
    }
    return 0;
}

static int read_headers(const struct http_request *request, struct decoder *decoder)
{
    const char *type = http_header(request, "Content-Type") ?: BYTES_TYPE;
    const char *encoding = http_header(request, "Content-Encoding") ?: "identity";
    const char *bare_type = text_trim(arena_copy(type, strcspn(type, ";")));
    const char *path = http_query(request, "path");

    *decoder = (struct decoder){
        .path = text_empty(path) ? NULL : path,
        .form = strcasecmp(bare_type, "multipart/form-data") == 0 ? type : NULL,
        .gzip = strcasecmp(encoding, "gzip") == 0,
    };
    if (!decoder->form && strcasecmp(bare_type, BYTES_TYPE) != 0)
        return error_as(EINVAL, "Content-Type must be multipart/form-data or " BYTES_TYPE);
    if (!decoder->gzip && strcasecmp(encoding, "identity") != 0)
        return error_as(EINVAL, "Content-Encoding must be gzip or identity");
    return 0;
}

int transfer_upload(struct http_request *request, const struct lease *lease)
{
    string_list args = words_join(WORDS("write"), WORDS("replace"));
    struct json *written = json_new(JSON_ARRAY);
    struct decoder decoder;
    struct guest_link link;

    if (read_headers(request, &decoder) < 0 || add_metadata(request, &args) < 0 ||
        terms_start_guest(&link, lease, http_query(request, "username"), args) < 0)
        return refuse(request);
    decoder.guest = link.to;

    int result = send_files(request, &decoder);
    fd_close(&link.to);
    if (result == 0)
        result = collect_written(&link, written);
    guest_close(&link);
    return result < 0 ? refuse(request) : http_respond_json(request, 200, written);
}

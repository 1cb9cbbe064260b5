#include "files/snapshot/manifest.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "files/snapshot/checksum.h"

// clang-format off
#define THIS struct stored_file
static const struct schema stored_file = STRUCT(
    REQUIRED("path", path, &schema_string),
    REQUIRED("size", size, &schema_uint64),
    REQUIRED("checksum", checksum, &schema_string));
#undef THIS

#define THIS struct manifest
static const struct schema manifest_schema = STRUCT(
    REQUIRED("created", created, &schema_string),
    REQUIRED("sandbox", sandbox, &schema_string),
    REQUIRED("origin", origin, &schema_string),
    FIELD("bundle", bundle, &schema_string),
    FIELD("root", root, &schema_string),
    FIELD("rootIdentity", root_identity, &schema_string),
    FIELD("memory", memory, &schema_bool),
    FIELD("scratch", scratch, &schema_bool),
    FIELD("volumes", volumes, &volume_request_schema),
    FIELD("noPivot", no_pivot, &schema_bool),
    FIELD("noNewKeyring", no_new_keyring, &schema_bool),
    FIELD("systemdCgroup", systemd_cgroup, &schema_bool),
    REQUIRED("contents", contents, LIST_OF(&stored_file)),
    REQUIRED("policy", policy, &schema_raw),
    REQUIRED("config", config, &schema_raw));
#undef THIS
// clang-format on

#define READ_FLAGS (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

static int flush(int folder, const char *path)
{
    OWNED_FD int file = openat(folder, path, READ_FLAGS);

    return file < 0 || fsync(file) < 0 ? error_errno("write %s", path) : 0;
}

/* The disk is set to work first, so that it writes while we sum. */
static int add_file(int file, const char *path, struct manifest *manifest)
{
    struct stored_file stored = {.path = path};

    sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
    stored.checksum = checksum_file(file, &stored.size);
    if (!stored.checksum)
        return error_wrap("%s", path);
    LIST_APPEND(manifest->contents, stored);
    return 0;
}

/* `prefix` is "" or ends with a slash. `paths` gets the folders too. */
static int add_folder(int folder, const char *prefix, struct manifest *manifest, string_list *paths)
{
    string_list names;

    if (dir_list(folder, arena_printf("%s.", prefix), &names) < 0)
        return -1;
    FOR_EACH(name, names) {
        const char *path = arena_printf("%s%s", prefix, *name);
        OWNED_FD int file = openat(folder, path, READ_FLAGS);
        struct stat status;

        if (file < 0 || fstat(file, &status) < 0)
            return error_errno("open %s", path);
        /* CRIU's files are open to all. */
        if (fchmod(file, status.st_mode & S_IRWXU) < 0)
            return error_errno("make %s private", path);
        if ((S_ISDIR(status.st_mode)
                 ? add_folder(folder, arena_printf("%s/", path), manifest, paths)
                 : add_file(file, path, manifest)) < 0)
            return -1;
        LIST_APPEND(*paths, path);
    }
    return 0;
}

/* The sum is of the body as a reader will have it: parsed, and written again on one line. */
static const char *format_document(const struct manifest *manifest)
{
    const char *draft = json_format(schema_encode(&manifest_schema, manifest), false);
    struct json *body = json_parse(draft, strlen(draft), false), *document = json_new(JSON_OBJECT);
    const char *checksum = body ? checksum_text(json_format(body, false)) : NULL;

    if (!checksum)
        return NULL;
    json_set(document, "version", json_int(SNAPSHOT_VERSION));
    json_set(document, "checksum", json_string(checksum));
    json_set(document, "snapshot", body);
    return json_format(document, false);
}

int manifest_seal(int folder, struct manifest *manifest)
{
    string_list paths = {0};

    if (add_folder(folder, "", manifest, &paths) < 0)
        return -1;

    const char *text = format_document(manifest);
    if (!text || file_replace(folder, SNAPSHOT_MANIFEST, text, strlen(text), 0600) < 0 ||
        flush(folder, SNAPSHOT_MANIFEST) < 0)
        return -1;
    FOR_EACH(path, paths)
        if (flush(folder, *path) < 0)
            return -1;
    return flush(folder, ".");
}

static int damaged(void)
{
    return error_new("it is damaged (%s): remove it and use another",
                     arena_strdup(error_message()));
}

static int decode_document(const struct json *document, struct manifest *manifest)
{
    const struct json *body = json_get(document, "snapshot"), *sum = json_get(document, "checksum");

    if (!body || !sum)
        return error_new(SNAPSHOT_MANIFEST " is incomplete");
    *manifest = (struct manifest){0};
    if (schema_decode(&manifest_schema, body, manifest) < 0)
        return error_wrap(SNAPSHOT_MANIFEST);
    manifest->volumes.writable_tmp |= manifest->scratch;
    if (!text_equal(sum->text, checksum_text(json_format(body, false))))
        return error_new(SNAPSHOT_MANIFEST " does not match its checksum");
    return 0;
}

int manifest_parse(const char *text, size_t size, struct manifest *manifest)
{
    if (checksum_prepare() < 0)
        return -1;

    const struct json *document = json_parse(text, size, false);
    if (!document) {
        error_wrap(SNAPSHOT_MANIFEST);
        return damaged();
    }

    const struct json *version = json_get(document, "version");
    uint64_t number = 0;
    if (version && version->kind == JSON_NUMBER)
        text_to_uint(version->text, UINT64_MAX, &number);
    if (number > SNAPSHOT_VERSION)
        return error_new("its version %" PRIu64 " is from a newer agentsbx: use that one", number);
    if (number == 0)
        error_new(SNAPSHOT_MANIFEST " has no version");
    return number == 0 || decode_document(document, manifest) < 0 ? damaged() : 0;
}

/* Nothing else is sure to end, or to give the same bytes twice. */
static int open_plain_file(int folder, const char *path)
{
    OWNED_FD int file = openat(folder, path, READ_FLAGS);
    struct stat status;

    if (file < 0 || fstat(file, &status) < 0)
        return error_errno("open %s", path);
    return S_ISREG(status.st_mode) ? fd_take(&file) : error_new("%s is no plain file", path);
}

int manifest_load(int folder, struct manifest *manifest)
{
    OWNED_FD int file = open_plain_file(folder, SNAPSHOT_MANIFEST);
    size_t size;
    const char *text = file < 0 ? NULL : file_read_fd(file, JSON_SIZE_LIMIT, &size);

    return text ? manifest_parse(text, size, manifest) : damaged();
}

static int verify_file(int folder, const struct stored_file *stored)
{
    OWNED_FD int file = open_plain_file(folder, stored->path);
    uint64_t size;

    if (file < 0)
        return -1;

    const char *checksum = checksum_file(file, &size);
    if (!checksum)
        return error_wrap("%s", stored->path);
    if (size != stored->size || !text_equal(checksum, stored->checksum))
        return error_new("%s does not match its checksum", stored->path);
    return 0;
}

int manifest_verify(int folder, const struct manifest *manifest)
{
    FOR_EACH(stored, manifest->contents)
        if (verify_file(folder, stored) < 0)
            return damaged();
    return 0;
}

uint64_t manifest_size(const struct manifest *manifest)
{
    uint64_t size = 0;

    FOR_EACH(stored, manifest->contents)
        size += stored->size;
    return size;
}

const char *folder_identity(const char *path)
{
    struct statx status;

    if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_BTIME, &status) < 0) {
        error_errno("%s", path);
        return NULL;
    }
    /* Inode numbers are soon reused, and not every file system keeps them across a mount. */
    if (status.stx_mask & STATX_BTIME)
        return arena_printf("born %lld.%09u", status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
    return arena_printf("inode %llu", status.stx_ino);
}

#include "template/image/store.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/data_folder.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/image_users.h"
#include "base/safepath.h"
#include "base/text.h"
#include "oci/schema.h"
#include "template/image/config.h"

#define STORE "images"
#define NAMES "names.json"
#define TURNS "lock"
#define CONFIG "config.json"
#define STAGED "image"

// clang-format off
#define THIS struct image_name
static const struct schema name_schema = STRUCT(
    REQUIRED("name", name, &schema_string),
    REQUIRED("id", digest, &schema_string),
    REQUIRED("stamp", stamp, &schema_string));
#undef THIS

#define THIS struct image_store
static const struct schema names_schema = STRUCT(REQUIRED("names", names, LIST_OF(&name_schema)));
#undef THIS

#define THIS struct image_record
static const struct schema record_schema = STRUCT(
    REQUIRED("pulled", pulled, &schema_string),
    REQUIRED("bytes", bytes, &schema_uint64));
#undef THIS
// clang-format on

static int load(const char *path, const struct schema *schema, void *out, const char *remedy)
{
    size_t size;
    uint32_t version = 0;
    const char *text = file_read(AT_FDCWD, path, JSON_SIZE_LIMIT, &size);

    if (!text)
        return -1;

    const struct json *json = json_parse(text, size, false), *member = json_get(json, "version");
    if (member && schema_decode(&schema_uint32, member, &version) == 0 &&
        version > IMAGE_STORE_VERSION)
        return error_new("%s has version %u, from a later agentsbx: upgrade", path, version);
    if (version != IMAGE_STORE_VERSION || schema_decode(schema, json, out) < 0)
        return error_new("%s is damaged: %s", path, remedy);
    return 0;
}

static const char *versioned(const struct schema *schema, const void *in)
{
    struct json *json = schema_encode(schema, in);

    json_set(json, "version", json_uint(IMAGE_STORE_VERSION));
    return json_format(json, true);
}

static int write_flushed(int folder, const char *name, const char *text)
{
    OWNED_FD int file = openat(folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    if (file < 0 || fd_write_all(file, text, strlen(text)) < 0 || fsync(file) < 0)
        return error_errno("write %s", name);
    return 0;
}

static int open_folder(const struct image_store *store)
{
    int folder = open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return folder < 0 ? error_errno("open %s", store->path) : folder;
}

int image_store_reload(struct image_store *store)
{
    *store = (struct image_store){.path = store->path};
    if (load(path_under(store->path, NAMES), &names_schema, store,
             "remove it, which forgets the names and keeps the images") < 0)
        return error_number() == ENOENT ? 0 : -1;
    return 0;
}

int image_store_open(struct image_store *store)
{
    OWNED_FD int folder = data_folder_open(STORE);

    if (folder < 0)
        return -1;
    store->path = realpath(data_folder_path(STORE), arena_alloc(PATH_MAX));
    return store->path ? image_store_reload(store) : error_errno("find the store of images");
}

/* One byte of one file stands for each subject, so that no lock files pile up. */
int image_store_take_turn(const struct image_store *store, const char *subject)
{
    const struct flock range = {
        .l_type = F_WRLCK, .l_start = (off_t)(text_hash(subject) >> 2), .l_len = 1};
    OWNED_FD int file = open(path_under(store->path, TURNS), O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (file < 0 || TEMP_FAILURE_RETRY(fcntl(file, F_OFD_SETLKW, &range)) < 0)
        return error_errno("lock %s/" TURNS, store->path);
    return fd_take(&file);
}

int image_store_list(const struct image_store *store, string_list *ids)
{
    string_list names;

    *ids = (string_list){0};
    if (dir_list(AT_FDCWD, store->path, &names) < 0)
        return -1;
    FOR_EACH(name, names) {
        const char *id = text_after(*name, IMAGE_PREFIX);

        if (id && image_digest_id(image_digest(id)))
            LIST_APPEND(*ids, id);
    }
    return 0;
}

static const char *folder_of(const struct image_store *store, const char *id)
{
    return arena_printf("%s/" IMAGE_PREFIX "%s", store->path, id);
}

const char *image_store_path(const struct image_store *store, const char *id, const char *file)
{
    return path_under(folder_of(store, id), file);
}

bool image_store_has(const struct image_store *store, const char *id)
{
    return access(folder_of(store, id), F_OK) == 0;
}

int image_store_record(const struct image_store *store, const char *id, struct image_record *record)
{
    return load(image_store_path(store, id, IMAGE_RECORD), &record_schema, record,
                arena_printf("run `agentsbx images rm %.12s`, and pull it again", id));
}

const char *image_store_config(const struct image_store *store, const char *id, size_t *size)
{
    return file_read(AT_FDCWD, image_store_path(store, id, CONFIG), IMAGE_JSON_LIMIT, size);
}

/* Names go through JSON, which changes the bytes of a path that are not UTF-8. */
static const char *stored_form(const char *name)
{
    return text_printable(name);
}

const struct image_name *image_store_find(const struct image_store *store, const char *name)
{
    const char *wanted = stored_form(name);

    FOR_EACH(entry, store->names) {
        const char *id = image_digest_id(entry->digest);

        if (text_equal(entry->name, wanted) && id && image_store_has(store, id))
            return entry;
    }
    return NULL;
}

const char *image_store_find_id(const struct image_store *store, const char *text)
{
    const char *start = text_after(text, "sha256:") ?: text, *found = NULL;
    size_t digits = strspn(start, "0123456789abcdef");
    string_list ids;

    if (digits < IMAGE_SHORT_ID_LENGTH || start[digits] || image_store_list(store, &ids) < 0)
        return NULL;
    FOR_EACH(id, ids) {
        if (text_after(*id, start) && found)
            return NULL;
        if (text_after(*id, start))
            found = *id;
    }
    return found;
}

string_list image_store_names_of(const struct image_store *store, const char *id)
{
    string_list names = {0};

    FOR_EACH(entry, store->names)
        if (text_equal(image_digest_id(entry->digest), id))
            LIST_APPEND(names, entry->name);
    return names;
}

/* Names whose images have gone are dropped on the way. */
int image_store_name(struct image_store *store, struct image_name entry)
{
    OWNED_FD int folder = open_folder(store);
    struct image_store changed = {.path = store->path};

    if (folder < 0 || flock(folder, LOCK_EX) < 0)
        return error_errno("lock %s", store->path);
    if (image_store_reload(store) < 0)
        return -1;
    entry.name = stored_form(entry.name);
    FOR_EACH(old, store->names) {
        const char *id = image_digest_id(old->digest);

        if (!text_equal(old->name, entry.name) && id && image_store_has(store, id))
            LIST_APPEND(changed.names, *old);
    }
    if (entry.digest)
        LIST_APPEND(changed.names, entry);
    if (changed.names.count > SCHEMA_ITEM_LIMIT)
        return error_new("the store holds %d names: run `agentsbx images rm`", SCHEMA_ITEM_LIMIT);
    if (write_flushed(folder, "." NAMES, versioned(&names_schema, &changed)) < 0 ||
        renameat(folder, "." NAMES, folder, NAMES) < 0 || fsync(folder) < 0)
        return error_errno("write %s/" NAMES, store->path);
    *store = changed;
    return 0;
}

/* Moving a folder takes the right to write it, which some images withhold from "/". */
static int move_root(int staging, const char *root)
{
    const char *target = STAGED "/" IMAGE_ROOT;
    struct stat status;

    if (fstatat(staging, root, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISDIR(status.st_mode))
        return error_new("its root is not a folder");
    if (fchmodat(staging, root, S_IRWXU, 0) < 0 || renameat(staging, root, staging, target) < 0 ||
        fchmodat(staging, target, (status.st_mode & ALLPERMS) | S_IRUSR | S_IXUSR, 0) < 0)
        return error_errno("move its root");
    return 0;
}

int image_store_commit(const struct image_store *store, const struct staging *staging,
                       const char *id, const char *root, const char *config, uint64_t bytes)
{
    const struct image_record record = {clock_format(clock_wall(), 0), bytes};
    OWNED_FD int folder = open_folder(store);
    OWNED_FD int users = dir_make(staging->folder, STAGED "/" IMAGE_USERS, S_IRWXU);
    const char *described = versioned(&record_schema, &record);

    if (folder < 0 || users < 0 || move_root(staging->folder, root) < 0 ||
        write_flushed(staging->folder, STAGED "/" CONFIG, config) < 0 ||
        write_flushed(staging->folder, STAGED "/" IMAGE_RECORD, described) < 0)
        return -1;
    if (syncfs(staging->folder) < 0 ||
        renameat(staging->folder, STAGED, AT_FDCWD, folder_of(store, id)) < 0 || fsync(folder) < 0)
        return error_errno("write to %s", store->path);
    return 0;
}

/* The state root, and the other stores: snapshots and persistent sandboxes. */
static int usual_places(const struct runtime *runtime, string_list *places)
{
    string_list stores;

    *places = (string_list){0};
    LIST_APPEND(*places, runtime->root);
    if (dir_list(AT_FDCWD, data_folder(), &stores) < 0)
        return -1;
    FOR_EACH(name, stores)
        if (!text_equal(*name, STORE))
            LIST_APPEND(*places, data_folder_path(*name));
    return 0;
}

/* `lock` is taken first, so that no user can appear during the search. */
static int check_unused(const struct runtime *runtime, const char *image, int lock)
{
    bool busy = lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) < 0;
    string_list places, users;

    if (usual_places(runtime, &places) < 0 || image_users_find(image, places, &users) < 0)
        return error_wrap("cannot tell whether it is in use, so only --force removes it");
    if (!users.count && !busy)
        return 0;
    if (users.count)
        error_new("it is in use by %s%s: delete that first, or use --force", users.items[0],
                  users.count > 1 ? arena_printf(" and %zu more", users.count - 1) : "");
    else
        error_new("it is in use by a running command: wait, or use --force");
    return error_renumber(EBUSY);
}

static int move_out(const struct image_store *store, const char *id, const struct staging *staging)
{
    OWNED_FD int folder = open_folder(store);

    if (folder < 0 || renameat(AT_FDCWD, folder_of(store, id), staging->folder, STAGED) < 0 ||
        fsync(folder) < 0)
        return error_errno("remove %s", folder_of(store, id));
    return 0;
}

int image_store_remove(const struct runtime *runtime, struct image_store *store, const char *id,
                       bool force)
{
    OWNED_FD int lock = open(image_store_path(store, id, IMAGE_RECORD), O_RDONLY | O_CLOEXEC);
    struct staging staging;

    if ((!force && check_unused(runtime, folder_of(store, id), lock) < 0) ||
        staging_begin(runtime, store->path, &staging) < 0)
        return -1;

    int result = move_out(store, id, &staging);
    fd_close(&lock);
    /* The files go before the names are written, which a full disk would refuse. */
    if (staging_end(&staging, result) < 0)
        return -1;
    return image_store_name(store, (struct image_name){.name = ""});
}

#include "agent/serve/lease.h"

#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/serve/key.h"
#include "agent/serve/settings.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#define LEASE_FILE "lease.json"

enum { VERSION = 1, PUBLIC_DIGITS = 12, ID_DIGITS = 44, TOKEN_DIGITS = 48 };

static const char *const kind_names[] = {"sandboxes", "snapshots"};

static const struct word states[] = {{"starting", LEASE_STARTING},
                                     {"running", LEASE_RUNNING},
                                     {"frozen", LEASE_FROZEN},
                                     {"saved", LEASE_SAVED},
                                     {0}};

#define A_TIME AN_INTEGER(int64_t, 0, INT64_MAX)
#define THIS struct lease
static const struct schema lease_schema =
    STRUCT(REQUIRED("id", id, &schema_string), REQUIRED("token", token, &schema_string),
           REQUIRED("template", template, &schema_string), REQUIRED("state", state, A_WORD(states)),
           FIELD("env", env, &schema_strings), FIELD("metadata", metadata, &schema_string_map),
           REQUIRED("started", started, A_TIME), REQUIRED("ends", ends, A_TIME),
           REQUIRED("timeLeft", time_left, A_TIME), REQUIRED("resumed", resumed, A_TIME),
           FIELD("pauseAtEnd", pause_at_end, &schema_bool),
           FIELD("pauseDropsMemory", pause_drops_memory, &schema_bool),
           FIELD("autoResume", auto_resume, &schema_bool),
           FIELD("internet", internet, &schema_optional_bool),
           FIELD("network", network, &schema_raw), FIELD("name", name, &schema_string),
           FIELD("source", source, &schema_string), FIELD("hasMemory", has_memory, &schema_bool));
#undef THIS

static const char *kind_path(enum lease_kind kind)
{
    return arena_printf("%s/%s", serve_settings.store, kind_names[kind]);
}

static bool is_id(const char *text)
{
    return strlen(text) == ID_DIGITS && strspn(text, "0123456789abcdef") == ID_DIGITS;
}

static const char *path_of(enum lease_kind kind, const char *id)
{
    return arena_printf("%s/%.*s", kind_path(kind), PUBLIC_DIGITS, id);
}

static void locate(struct lease *lease, const char *path)
{
    lease->path = path;
    lease->folder = arena_printf("%s/state", path);
    lease->sandbox = arena_printf("e2b-%.*s", PUBLIC_DIGITS, lease->id);
    lease->lock = -1;
}

int lease_parse(const char *text, size_t size, struct lease *lease)
{
    const struct json *stored = json_parse(text, size, false);
    const struct json *version = json_get(stored, "version");

    *lease = (struct lease){.lock = -1};
    if (!stored)
        return -1;
    if (!version || !text_equal(version->text, arena_printf("%d", VERSION)))
        return error_new("its version is not %d: use the release that wrote it", VERSION);
    if (schema_decode(&lease_schema, stored, lease) < 0)
        return -1;
    return is_id(lease->id) ? 0 : error_new("its id is damaged");
}

static int read_at(const char *path, struct lease *lease)
{
    size_t size;
    const char *text =
        file_read(AT_FDCWD, arena_printf("%s/" LEASE_FILE, path), JSON_SIZE_LIMIT, &size);

    if (!text)
        return -1;
    if (lease_parse(text, size, lease) < 0)
        return error_wrap("%s/" LEASE_FILE, path);
    locate(lease, path);
    return 0;
}

static int not_found(void)
{
    error_new("the sandbox was not found: it was killed, or reached its timeout");
    return error_renumber(ENOENT);
}

int lease_read(enum lease_kind kind, const char *id, struct lease *lease)
{
    if (!is_id(id))
        return not_found();
    if (read_at(path_of(kind, id), lease) < 0)
        return error_number() == ENOENT ? not_found() : -1;
    return secret_matches(lease->id, id) ? 0 : not_found();
}

static int lock_folder(const char *path, int how)
{
    OWNED_FD int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (folder < 0 || TEMP_FAILURE_RETRY(flock(folder, how)) < 0)
        return error_errno("lock %s", path);
    return fd_take(&folder);
}

int lease_lock(struct lease *lease, bool wait)
{
    OWNED_FD int lock = lock_folder(lease->path, LOCK_EX | (wait ? 0 : LOCK_NB));
    struct lease fresh;

    if (lock < 0 || read_at(lease->path, &fresh) < 0)
        return error_number() == ENOENT ? not_found() : -1;
    *lease = fresh;
    lease->lock = fd_take(&lock);
    return 0;
}

void lease_unlock(struct lease *lease)
{
    fd_close(&lease->lock);
}

int lease_write(const struct lease *lease)
{
    struct json *stored = schema_encode(&lease_schema, lease);

    json_set(stored, "version", json_int(VERSION));
    const char *text = json_format(stored, false);
    return file_replace(lease->lock, LEASE_FILE, text, strlen(text), 0600);
}

int lease_flush(const struct lease *lease)
{
    OWNED_FD int file = openat(lease->lock, LEASE_FILE, O_RDONLY | O_CLOEXEC);
    OWNED_FD int parent = openat(lease->lock, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (file < 0 || parent < 0 || fsync(file) < 0 || fsync(lease->lock) < 0 || fsync(parent) < 0)
        return error_errno("write %s/" LEASE_FILE, lease->path);
    return 0;
}

int lease_add(enum lease_kind kind, struct lease *lease)
{
    OWNED_FD int all = lock_folder(kind_path(kind), LOCK_EX);
    string_list names = {0};

    if (all < 0 || dir_list(all, ".", &names) < 0)
        return -1;
    if ((int64_t)names.count >= serve_settings.max_sandboxes) {
        error_new("this server has its limit of %" PRId64 " %s: remove one, or the operator can "
                  "raise --max-sandboxes",
                  serve_settings.max_sandboxes, kind_names[kind]);
        return error_renumber(EDQUOT);
    }
    lease->id = secret_make(ID_DIGITS);
    lease->token = secret_make(TOKEN_DIGITS);
    lease->state = LEASE_STARTING;
    locate(lease, path_of(kind, lease->id));
    if (mkdir(lease->path, 0700) < 0)
        return error_errno("make %s", lease->path);
    if ((lease->lock = lock_folder(lease->path, LOCK_EX)) >= 0) {
        fd_close(&all);
        if (mkdir(lease->folder, 0700) < 0)
            error_errno("make %s", lease->folder);
        else if (lease_write(lease) == 0)
            return 0;
    }

    struct error cause = error_save();
    lease_remove(lease);
    error_restore(&cause);
    return -1;
}

int lease_remove(struct lease *lease)
{
    /* The file goes first, so that nobody finds a lease whose folder is half gone. */
    unlink(arena_printf("%s/" LEASE_FILE, lease->path));
    int result = dir_remove(AT_FDCWD, lease->path);
    lease_unlock(lease);
    return result;
}

static string_list paths_of(enum lease_kind kind)
{
    string_list names = {0};

    dir_list(AT_FDCWD, kind_path(kind), &names);
    FOR_EACH(name, names)
        *name = arena_printf("%s/%s", kind_path(kind), *name);
    return names;
}

lease_list leases_list(enum lease_kind kind)
{
    string_list paths = paths_of(kind);
    lease_list leases = {0};
    struct lease lease;

    FOR_EACH(path, paths)
        if (read_at(*path, &lease) == 0)
            LIST_APPEND(leases, lease);
    return leases;
}

/* A sandbox that was starting may exist, so its lease is left for the expiry to end. */
static void tidy(enum lease_kind kind, const char *path)
{
    OWNED_FD int lock = lock_folder(path, LOCK_EX | LOCK_NB);
    struct lease lease;
    bool readable = read_at(path, &lease) == 0;

    if (lock < 0)
        return;
    if (readable ? kind == LEASE_SNAPSHOT && lease.state == LEASE_STARTING
                 : error_number() == ENOENT)
        dir_remove(AT_FDCWD, path);
    else if (!readable)
        log_warning("%s", error_message());
}

int leases_prepare(void)
{
    for (enum lease_kind kind = LEASE_SANDBOX; kind <= LEASE_SNAPSHOT; kind++) {
        OWNED_FD int folder = dir_make(AT_FDCWD, kind_path(kind), 0700);
        string_list paths = paths_of(kind);

        if (folder < 0)
            return -1;
        FOR_EACH(path, paths)
            tidy(kind, *path);
    }
    return 0;
}

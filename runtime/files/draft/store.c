#include "files/draft/store.h"

#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/data_folder.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"
#include "base/tree.h"
#include "container/container.h"
#include "linux/backing.h"

#define STORE "drafts"
#define MANIFEST "draft.json"
#define APPLIED "applied"
/* No id begins so. */
#define REMOVED_PREFIX ".@removed-"

enum { DRAFT_VERSION = 1 };

// clang-format off
#define THIS struct draft
static const struct schema draft_schema = STRUCT(
    REQUIRED("workspace", workspace, &schema_string),
    REQUIRED("mountPoint", mount_point, &schema_string),
    FIELD("gitFolder", git_folder, &schema_string),
    FIELD("sandbox", sandbox, &schema_string),
    REQUIRED("token", token, &schema_string),
    REQUIRED("owner", owner, &schema_uint32),
    REQUIRED("since", since, &schema_int64));
#undef THIS
// clang-format on

static const char *folder_of(const char *id)
{
    const char *store = data_folder_path(STORE);

    return store && container_id_is_valid(id) ? arena_printf("%s/%s", store, id) : NULL;
}

bool draft_exists(const char *id)
{
    const char *path = folder_of(id);

    return path && backing_exists(path);
}

static int missing(const char *id)
{
    error_new("there is no draft %s: `agentsbx drafts` lists them", id);

    struct error cause = error_save();
    cause.number = ENOENT;
    error_restore(&cause);
    return -1;
}

static int load(struct draft *draft)
{
    const struct json *document = json_read(draft->dir, MANIFEST, false);
    const struct json *version = json_get(document, "version");
    uint64_t number = 0;

    if (version && version->kind == JSON_NUMBER)
        text_to_uint(version->text, UINT64_MAX, &number);
    if (number > DRAFT_VERSION)
        return error_new("draft %s is from a newer agentsbx: use that one", draft->id);
    if (document && !number)
        error_new(MANIFEST " has no version");
    if (!number || schema_decode(&draft_schema, document, draft) < 0)
        return error_new("draft %s is damaged (%s): its files are in %s until you discard it",
                         draft->id, arena_strdup(error_message()), draft->path);
    return 0;
}

int draft_open(const char *id, struct draft *draft)
{
    struct stat status;

    *draft = (struct draft){
        .id = id, .path = folder_of(id), .dir = -1, .applied = -1, .top = -1, .host = -1};
    if (!draft_exists(id))
        return missing(id);
    draft->dir = open(draft->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    draft->applied = openat(draft->dir, APPLIED, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (draft->applied < 0 || flock(draft->applied, LOCK_EX) < 0 ||
        fstat(draft->applied, &status) < 0)
        return errno == ENOENT ? missing(id) : error_errno("open %s", draft->path);
    return status.st_nlink ? load(draft) : missing(id);
}

int draft_mount(struct draft *draft)
{
    OWNED_FD int top = backing_read(draft->path);

    if (top < 0)
        return error_wrap("draft %s", draft->id);
    draft->top = openat(top, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return draft->top < 0 ? error_errno("open %s", draft->path) : 0;
}

/* Root must not be led to write another folder than the one that the sandbox had. */
int draft_open_workspace(struct draft *draft)
{
    struct stat status;

    draft->host =
        safepath_resolve(AT_FDCWD, draft->workspace, O_RDONLY | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    if (draft->host < 0 || fstat(draft->host, &status) < 0)
        return error_new("the workspace of draft %s is gone, or behind a link: put %s back",
                         draft->id, draft->workspace);
    if (status.st_uid != draft->owner)
        return error_new("%s has changed its owner since draft %s began: give it back to user %u",
                         draft->workspace, draft->id, draft->owner);
    draft->group = status.st_gid;
    return 0;
}

void draft_close(struct draft *draft)
{
    fd_close(&draft->host);
    fd_close(&draft->top);
    fd_close(&draft->applied);
    fd_close(&draft->dir);
}

/* A sandbox's supervisor holds a shared lock on the backing's top. */
bool draft_in_use(const struct draft *draft)
{
    if (flock(draft->top, LOCK_EX | LOCK_NB) < 0)
        return true;
    flock(draft->top, LOCK_UN);
    return draft->sandbox && access(draft->sandbox, F_OK) == 0;
}

int draft_save(const struct draft *draft)
{
    struct json *document = schema_encode(&draft_schema, draft);

    json_set(document, "version", json_int(DRAFT_VERSION));

    const char *text = json_format(document, true);
    OWNED_FD int file =
        openat(draft->dir, MANIFEST ".next", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0 || fd_write_all(file, text, strlen(text)) < 0 || fdatasync(file) < 0 ||
        renameat(draft->dir, MANIFEST ".next", draft->dir, MANIFEST) < 0)
        return error_errno("write %s/" MANIFEST, draft->path);
    return 0;
}

int draft_create(struct draft *draft)
{
    OWNED_FD int store = data_folder_open(STORE);

    draft->token = arena_printf("%08x%08x", arc4random(), arc4random());
    draft->dir = store < 0 ? -1 : dir_make(store, draft->id, 0700);
    return draft->dir < 0 ? -1 : draft_save(draft);
}

/* It is renamed first, so that a part of it is never taken for the whole. */
int draft_remove(const char *id)
{
    OWNED_FD int store = data_folder_open(STORE);
    const char *removed = arena_printf(REMOVED_PREFIX "%08x", arc4random());
    string_list names;

    if (store < 0)
        return -1;
    if (renameat(store, id, store, removed) < 0)
        return error_errno("remove draft %s", id);
    if (dir_list(store, ".", &names) < 0)
        return -1;
    FOR_EACH(name, names)
        if (text_after(*name, REMOVED_PREFIX) && tree_remove(store, *name) < 0 &&
            text_equal(*name, removed))
            return -1;
    return 0;
}

int draft_ids(string_list *ids)
{
    const char *store = data_folder_path(STORE);

    *ids = (string_list){0};
    return !store || (dir_list(AT_FDCWD, store, ids) < 0 && error_number() != ENOENT) ? -1 : 0;
}

#include "files/persist/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"
#include "base/tree.h"

enum { PERSISTENT_VERSION = 1 };

#define NEXT_FILE PERSISTENT_FILE ".next"

// clang-format off
#define THIS struct persistent
static const struct schema document_schema = STRUCT(
    REQUIRED("version", version, &schema_uint32),
    REQUIRED("id", id, &schema_string),
    REQUIRED("created", created, &schema_string),
    REQUIRED("stateRoot", state_root, &schema_string),
    REQUIRED("records", records, &schema_string),
    REQUIRED("rootfs", rootfs, &schema_string),
    REQUIRED("policy", policy, &schema_raw));
#undef THIS
// clang-format on

int persistent_load(const char *folder, struct persistent *persistent)
{
    const char *path = path_under(folder, PERSISTENT_FILE);
    const struct json *document = json_read(AT_FDCWD, path, false);

    *persistent = (struct persistent){0};
    if (!document)
        return -1;

    int result = schema_decode(&document_schema, document, persistent);
    if (persistent->version > PERSISTENT_VERSION)
        return error_new("%s is from a newer agentsbx: use that one", path);
    return result < 0 ? error_wrap("%s", path) : 0;
}

int persistent_save(const struct container *container)
{
    const struct state *state = &container->state;
    const char *path = container->stored.volumes.lasting;
    const struct persistent persistent = {PERSISTENT_VERSION,
                                          container->id,
                                          state->created,
                                          container->runtime->root,
                                          state->records,
                                          state->rootfs,
                                          policy_save(&container->stored.policy)};

    return persistent_write(path, &persistent);
}

int persistent_write(const char *path, const struct persistent *persistent)
{
    const char *text = json_format(schema_encode(&document_schema, persistent), false);
    OWNED_FD int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    /* Most wakes change nothing, and need not wait for the disk. */
    if (text_equal(file_read(folder, PERSISTENT_FILE, JSON_SIZE_LIMIT, NULL), text))
        return 0;

    OWNED_FD int file = openat(folder, NEXT_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    OWNED_FD int store = openat(folder, "..", O_RDONLY | O_CLOEXEC);
    if (file < 0 || fd_write_all(file, text, strlen(text)) < 0 || fsync(file) < 0 ||
        renameat(folder, NEXT_FILE, folder, PERSISTENT_FILE) < 0 || fsync(folder) < 0 ||
        fsync(store) < 0)
        return error_errno("write %s/" PERSISTENT_FILE, path);
    return 0;
}

int persistent_lock(const char *folder, const char *name, int operation)
{
    OWNED_FD int file = open(path_under(folder, name), O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (file < 0 || TEMP_FAILURE_RETRY(flock(file, operation)) < 0)
        return error_errno("lock %s", folder);
    return fd_take(&file);
}

int persistent_note_loss(const char *folder, const char *reason)
{
    return file_replace(AT_FDCWD, path_under(folder, PERSIST_LOST), reason, strlen(reason), 0600);
}

int persistent_remove(const char *folder)
{
    if (unlink(path_under(folder, PERSISTENT_FILE)) < 0 && errno != ENOENT)
        return error_errno("remove %s", folder);
    return tree_remove(AT_FDCWD, folder);
}

#include "base/image_users.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"

enum { USER_FILE_LIMIT = 64 << 20 };

/* The image's folder, or NULL if the path is not shaped like an image's root. */
static const char *image_of(const char *root)
{
    if (!root || !text_ends_with(root, "/" IMAGE_ROOT))
        return NULL;

    const char *image = arena_copy(root, strlen(root) - strlen("/" IMAGE_ROOT));
    const char *id = text_after(basename(image), IMAGE_PREFIX);
    return id && strlen(id) == IMAGE_ID_LENGTH ? image : NULL;
}

int image_users_add(const char *root, const char *folder)
{
    const char *image = image_of(root);
    struct stat status;

    if (!image)
        return 0;

    OWNED_FD int lock = open(path_under(image, IMAGE_RECORD), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (lock < 0 && errno != ENOENT)
        return error_errno("open the image %s", image);
    if (lock < 0 || (fstat(lock, &status) == 0 && status.st_uid != geteuid()))
        return 0;
    if (flock(lock, LOCK_SH) < 0)
        return error_errno("lock the image %s", image);

    const char *place = *folder == '/' ? folder : realpath(folder, arena_alloc(PATH_MAX));
    OWNED_FD int users = open(path_under(image, IMAGE_USERS), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (!place || users < 0 ||
        (symlinkat(place, users, arena_printf("%016" PRIx64, text_hash(place))) == 0
             ? fsync(users) < 0
             : errno != EEXIST))
        return error_errno("note that %s uses the image %s", folder, image);
    fd_take(&lock);
    return 0;
}

/* What has gone, or is no folder, holds no user. What cannot be read might. */
static int list_if_there(const char *folder, string_list *names)
{
    *names = (string_list){0};
    if (dir_list(AT_FDCWD, folder, names) == 0)
        return 0;
    return error_number() == ENOENT || error_number() == ENOTDIR ? 0 : -1;
}

/* 1 if a JSON file directly in the folder holds the text. */
static int mentions(const char *folder, const char *wanted)
{
    string_list names;
    struct stat status;

    if (list_if_there(folder, &names) < 0)
        return -1;
    FOR_EACH(name, names) {
        const char *path = path_under(folder, *name);

        if (!text_ends_with(path, ".json") || lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
            continue;

        const char *text = file_read(AT_FDCWD, path, USER_FILE_LIMIT, NULL);
        if (!text && error_number() != ENOENT)
            return -1;
        if (text && strstr(text, wanted))
            return 1;
    }
    return 0;
}

static int search(const char *place, const char *wanted, string_list *users)
{
    string_list names;
    struct stat status;

    if (list_if_there(place, &names) < 0)
        return -1;
    FOR_EACH(name, names) {
        const char *user = path_under(place, *name);

        /* A --store such as /tmp holds other people's folders too. */
        if (text_listed(*users, user) || lstat(user, &status) < 0 || status.st_uid != geteuid())
            continue;

        int found = mentions(user, wanted);
        if (found < 0)
            return -1;
        if (found)
            LIST_APPEND(*users, user);
    }
    return 0;
}

int image_users_find(const char *image, string_list usual, string_list *users)
{
    const char *links = path_under(image, IMAGE_USERS);
    string_list names, places = {0};

    *users = (string_list){0};
    if (list_if_there(links, &names) < 0)
        return -1;
    FOR_EACH(name, names) {
        char *place = arena_alloc(PATH_MAX);

        if (readlink(path_under(links, *name), place, PATH_MAX - 1) < 0)
            return error_errno("read %s/%s", links, *name);
        LIST_APPEND(places, place);
    }
    FOR_EACH(place, usual)
        LIST_APPEND(places, *place);
    FOR_EACH(place, places)
        if (search(*place, basename(image), users) < 0)
            return -1;
    return 0;
}

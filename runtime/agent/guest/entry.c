/* What is said of a file. Metadata is kept where E2B keeps it, in extended attributes. */
#include <grp.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "agent/guest/guest.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"

#define METADATA_PREFIX "user.e2b."

/* A static program has no NSS, so it reads the two files itself. */
struct passwd *guest_find_user(const char *name)
{
    FILE *file = fopen("/etc/passwd", "re");
    struct passwd *user = NULL;

    while (file && (user = fgetpwent(file)))
        if (text_equal(user->pw_name, name) || text_equal(arena_printf("%u", user->pw_uid), name))
            break;
    if (file)
        fclose(file);
    return user;
}

static const char *find_owner(unsigned uid)
{
    const struct passwd *user = guest_find_user(arena_printf("%u", uid));

    return user ? user->pw_name : NULL;
}

static const char *find_group(unsigned gid)
{
    FILE *file = fopen("/etc/group", "re");
    const struct group *group = NULL;

    while (file && (group = fgetgrent(file)) && group->gr_gid != gid)
        continue;
    if (file)
        fclose(file);
    return group ? group->gr_name : NULL;
}

/* The last name that was looked up, since the files of a folder mostly share one owner. */
struct last_name {
    unsigned id;
    char name[LOGIN_NAME_MAX];
};

static const char *name_of(unsigned id, struct last_name *last, const char *(*find)(unsigned))
{
    if (!last->name[0] || last->id != id)
        snprintf(last->name, sizeof(last->name), "%s", find(id) ?: arena_printf("%u", id));
    last->id = id;
    return arena_strdup(last->name);
}

static string_list attribute_names(const char *names, ssize_t size)
{
    return envelope_fields(&(struct envelope){.bytes = names, .size = size < 0 ? 0 : (size_t)size});
}

static void add_metadata(const char *path, string_list *fields)
{
    static char names[XATTR_LIST_MAX], value[4096];
    string_list all = attribute_names(names, listxattr(path, names, sizeof(names)));
    size_t total = 0;

    FOR_EACH(name, all) {
        const char *key = text_after(*name, METADATA_PREFIX);
        ssize_t size = key ? getxattr(path, *name, value, sizeof(value)) : -1;

        if (size < 0 || (total += (size_t)size) > GUEST_CHUNK)
            continue;
        LIST_APPEND(*fields, arena_strdup(key));
        LIST_APPEND(*fields, arena_copy(value, (size_t)size));
    }
}

int entry_set_metadata(int fd, string_list pairs)
{
    static char names[XATTR_LIST_MAX];
    string_list old = attribute_names(names, flistxattr(fd, names, sizeof(names)));

    FOR_EACH(name, old)
        if (text_after(*name, METADATA_PREFIX) && fremovexattr(fd, *name) < 0)
            return error_errno("remove the metadata %s", *name);
    for (size_t i = 0; i + 1 < pairs.count; i += 2) {
        const char *key = pairs.items[i], *value = pairs.items[i + 1];

        if (fsetxattr(fd, arena_printf(METADATA_PREFIX "%s", key), value, strlen(value), 0) < 0)
            return error_errno("keep the metadata %s in an extended attribute", key);
    }
    return 0;
}

/* Where a link leads in the end, or for one that dangles, its own text. */
static const char *link_target(const char *path)
{
    char target[PATH_MAX];

    if (realpath(path, target))
        return arena_strdup(target);

    ssize_t size = readlink(path, target, sizeof(target));
    return size < 0 ? "" : arena_copy(target, (size_t)size);
}

int entry_describe(const char *path, string_list *fields)
{
    static struct last_name owner, group;
    struct stat own, target;
    int64_t modified;

    *fields = (string_list){0};
    LIST_APPEND(*fields, path);
    LIST_APPEND(*fields, "");
    LIST_APPEND(*fields, "");
    if (lstat(path, &own) < 0)
        return error_errno("%s", path);
    if (!S_ISLNK(own.st_mode) || stat(path, &target) < 0)
        target = own;
    if (__builtin_mul_overflow(own.st_mtim.tv_sec, SECOND, &modified) ||
        __builtin_add_overflow(modified, own.st_mtim.tv_nsec, &modified) || modified < 0)
        modified = own.st_mtim.tv_sec < 0 ? 0 : INT64_MAX;
    LIST_APPEND(*fields, arena_printf("%u", own.st_mode));
    LIST_APPEND(*fields, arena_printf("%u", target.st_mode));
    LIST_APPEND(*fields, arena_printf("%jd", (intmax_t)own.st_size));
    LIST_APPEND(*fields, arena_printf("%" PRId64, modified));
    LIST_APPEND(*fields, name_of(own.st_uid, &owner, find_owner));
    LIST_APPEND(*fields, name_of(own.st_gid, &group, find_group));
    LIST_APPEND(*fields, S_ISLNK(own.st_mode) ? link_target(path) : "");
    add_metadata(path, fields);
    return 0;
}

int entry_send(const char *path)
{
    string_list fields;

    return entry_describe(path, &fields) < 0
               ? -1
               : envelope_send_fields(GUEST_OUTPUT_FD, GUEST_ENTRY, fields);
}

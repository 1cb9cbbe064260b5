#include "template/image/user.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/host.h"

enum { FILE_LIMIT = 4 << 20, GROUP_LIMIT = 1024, LARGEST_ID = INT32_MAX };

static void close_lines(FILE **lines)
{
    if (*lines)
        fclose(*lines);
}

#define LINES_OF(name, text) \
    __attribute__((cleanup(close_lines))) FILE *name = fmemopen((void *)(text), strlen(text), "r")

static bool is_number(const char *text, uint32_t *id)
{
    uint64_t number;

    if (text_to_uint(text, LARGEST_ID, &number) < 0)
        return false;
    *id = (uint32_t)number;
    return true;
}

/* `login` gets the user's name. A number needs no entry, and then has no name and the group 0. */
static int find_user(const char *passwd, const char *name, struct oci_user *user,
                     const char **login)
{
    bool numeric = is_number(name, &user->uid);
    LINES_OF(lines, passwd);

    for (const struct passwd *entry; lines && (entry = fgetpwent(lines));) {
        if (entry->pw_uid > LARGEST_ID || entry->pw_gid > LARGEST_ID ||
            (numeric ? entry->pw_uid != user->uid : !text_equal(entry->pw_name, name)))
            continue;
        user->uid = entry->pw_uid;
        user->gid = entry->pw_gid;
        *login = arena_strdup(entry->pw_name);
        return 0;
    }
    if (numeric)
        return 0;
    return error_new("the sandbox's /etc/passwd has no user \"%.64s\": give --user a name from "
                     "there, or a number",
                     name);
}

static int find_group(const char *groups, const char *name, struct oci_user *user)
{
    LINES_OF(lines, groups);

    if (is_number(name, &user->gid))
        return 0;
    for (const struct group *entry; lines && (entry = fgetgrent(lines));)
        if (entry->gr_gid <= LARGEST_ID && text_equal(entry->gr_name, name)) {
            user->gid = entry->gr_gid;
            return 0;
        }
    return error_new("the sandbox's /etc/group has no group \"%.64s\": give --user a name from "
                     "there, or a number",
                     name);
}

static bool lists(const struct group *entry, const char *login)
{
    for (char **member = entry->gr_mem; member && *member; member++)
        if (text_equal(*member, login))
            return true;
    return false;
}

static int add_memberships(const char *groups, const char *login, struct oci_user *user)
{
    LINES_OF(lines, groups);

    for (const struct group *entry; lines && (entry = fgetgrent(lines));) {
        if (entry->gr_gid > LARGEST_ID || entry->gr_gid == user->gid || !lists(entry, login))
            continue;
        if (user->additional_gids.count == GROUP_LIMIT)
            return error_new("user \"%.64s\" is in over %d groups: name one with --user USER:GROUP",
                             login, GROUP_LIMIT);
        LIST_APPEND(user->additional_gids, entry->gr_gid);
    }
    return 0;
}

int image_user_in(const char *passwd, const char *groups, const char *spec, struct oci_user *user)
{
    char *group = arena_strdup(spec);
    const char *name = strsep(&group, ":"), *login = NULL;
    struct oci_user found = {.umask = user->umask};

    if (find_user(passwd, *name ? name : "0", &found, &login) < 0 ||
        (!text_empty(group) && find_group(groups, group, &found) < 0))
        return -1;
    /* As after a login, so that a set-group-id program cannot shed the user's own group. */
    LIST_APPEND(found.additional_gids, found.gid);
    if (text_empty(group) && login && add_memberships(groups, login, &found) < 0)
        return -1;
    *user = found;
    return 0;
}

int image_user(const char *root, const char *spec, struct oci_user *user)
{
    OWNED_FD int proc = host_open_proc();
    OWNED_FD int folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (proc < 0 || folder < 0)
        return proc < 0 ? -1 : error_errno("open %s", root);
    /* A file that is missing, huge or no plain file names nobody. */
    return image_user_in(safepath_read(proc, folder, "/etc/passwd", FILE_LIMIT) ?: "",
                         safepath_read(proc, folder, "/etc/group", FILE_LIMIT) ?: "", spec, user);
}

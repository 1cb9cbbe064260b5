#include "template/user.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/home.h"

enum { TABLE_LIMIT = 4 << 20 };

static void stream_close(FILE **stream)
{
    if (*stream)
        fclose(*stream);
}
#define OWNED_TABLE __attribute__((cleanup(stream_close)))

/* An image's passwd or group. One that is missing, huge or no plain file names nobody. */
static FILE *open_table(const char *rootfs, const char *path)
{
    OWNED_FD int proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    OWNED_FD int root = open(rootfs, O_PATH | O_DIRECTORY | O_CLOEXEC);
    char *text = proc < 0 || root < 0 ? NULL : safepath_read(proc, root, path, TABLE_LIMIT);

    return text && *text ? fmemopen(text, strlen(text), "r") : NULL;
}

/* By name, or by id if the name is NULL. */
static const struct passwd *find_user(const char *rootfs, const char *name, uint32_t uid)
{
    if (!rootfs)
        return name ? getpwnam(name) : getpwuid(uid);

    OWNED_TABLE FILE *table = open_table(rootfs, "/etc/passwd");
    for (const struct passwd *user; table && (user = fgetpwent(table));)
        if (name ? text_equal(user->pw_name, name) : user->pw_uid == uid)
            return user;
    return NULL;
}

static const struct group *find_group(const char *rootfs, const char *name)
{
    if (!rootfs)
        return getgrnam(name);

    OWNED_TABLE FILE *table = open_table(rootfs, "/etc/group");
    for (const struct group *group; table && (group = fgetgrent(table));)
        if (text_equal(group->gr_name, name))
            return group;
    return NULL;
}

static void add_host_memberships(struct account *account)
{
    gid_t *groups = arena_array(NGROUPS_MAX, sizeof(*groups));
    int count = NGROUPS_MAX;

    if (getgrouplist(account->name, account->ids.gid, groups, &count) < 0)
        return;
    for (int i = 0; i < count; i++)
        LIST_APPEND(account->ids.additional_gids, groups[i]);
}

static void add_image_memberships(const char *rootfs, struct account *account)
{
    OWNED_TABLE FILE *table = open_table(rootfs, "/etc/group");

    for (const struct group *group; table && (group = fgetgrent(table));)
        for (char **member = group->gr_mem; *member; member++)
            if (text_equal(*member, account->name))
                LIST_APPEND(account->ids.additional_gids, group->gr_gid);
}

static void fill_from(const struct passwd *user, struct account *account)
{
    if (user)
        *account = (struct account){{.uid = user->pw_uid, .gid = user->pw_gid},
                                    arena_strdup(user->pw_name),
                                    arena_strdup(user->pw_dir ?: "")};
}

static void from_ids(const char *rootfs, uint32_t uid, uint32_t gid, struct account *account)
{
    if (!rootfs)
        fill_from(find_user(NULL, NULL, uid), account);
    account->ids = (struct oci_user){.uid = uid, .gid = gid};
    /* So that ~/.pyenv and the like, when they are shown, lie where their programs look. */
    if (!rootfs && uid == geteuid() && home_may_be_scratch(getenv("HOME") ?: ""))
        account->home = getenv("HOME");
}

static bool is_number(const char *text)
{
    return !text[strspn(text, "0123456789")];
}

static int unknown(const char *rootfs, const char *kind, const char *name)
{
    return error_new("%s has no %s \"%.64s\": name one that it has, or give a number",
                     rootfs ? "the sandbox's root" : "this host", kind, name);
}

static int parse_group(const char *rootfs, const char *text, uint32_t *gid)
{
    const struct group *group = is_number(text) ? NULL : find_group(rootfs, text);
    uint64_t number = group ? group->gr_gid : 0;

    if (!group && !is_number(text))
        return unknown(rootfs, "group", text);
    if (!group && text_to_uint(text, OCI_ID_MAX, &number) < 0)
        return -1;
    *gid = (uint32_t)number;
    return 0;
}

/* USER[:GROUP], as in Docker: a number that has no entry is in group 0, and naming a group leaves
 * out the user's others. */
static int parse(const char *rootfs, const char *text, struct account *account)
{
    char *group = arena_strdup(text);
    const char *user = strsep(&group, ":");
    uint64_t uid = 0;

    if (*user && is_number(user) && text_to_uint(user, OCI_ID_MAX, &uid) < 0)
        return -1;
    account->ids.uid = (uint32_t)uid;
    fill_from(find_user(rootfs, is_number(user) ? NULL : user, (uint32_t)uid), account);
    if (!account->name && !is_number(user))
        return unknown(rootfs, "user", user);
    if (!text_empty(group))
        return parse_group(rootfs, group, &account->ids.gid);
    /* A user namespace with one id has no other groups. */
    if (!account->name || geteuid() != 0)
        return 0;
    if (rootfs)
        add_image_memberships(rootfs, account);
    else
        add_host_memberships(account);
    return 0;
}

int account_choose(const struct try_options *options, struct account *account)
{
    struct stat owner = {.st_uid = geteuid(), .st_gid = getegid()};

    *account = (struct account){0};
    if (options->user)
        return parse(options->rootfs, options->user, account) < 0 ? error_wrap("--user") : 0;
    /* So that what the command leaves in the folder is its owner's. A user's always is. */
    if (options->workspace && geteuid() == 0) {
        if (stat(options->workspace, &owner) < 0)
            return error_errno("--workspace %s", options->workspace);
    } else if (!text_empty(options->defaults.user)) {
        return parse(options->rootfs, options->defaults.user, account) < 0
                   ? error_wrap("the image's user")
                   : 0;
    } else if (options->rootfs) {
        return 0;
    }
    from_ids(options->rootfs, owner.st_uid, owner.st_gid, account);
    return 0;
}

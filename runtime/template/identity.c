#include "template/identity.h"

#include <grp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/nobody.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/home.h"
#include "template/git_config.h"

enum { TTY_GROUP = 5, RESOLVER_LIMIT = 1 << 16 };

string_list identity_variables(void)
{
    static const char *const prefixes[] = {
        "TZ=",          "LANG=",     "LANGUAGE=",          "LC_ALL=",         "LC_ADDRESS=",
        "LC_COLLATE=",  "LC_CTYPE=", "LC_IDENTIFICATION=", "LC_MEASUREMENT=", "LC_MESSAGES=",
        "LC_MONETARY=", "LC_NAME=",  "LC_NUMERIC=",        "LC_PAPER=",       "LC_TELEPHONE=",
        "LC_TIME="};
    string_list variables = {0};

    for (char **variable = environ; *variable; variable++)
        FOR_EACH_IN_ARRAY(prefix, prefixes)
            if (text_after(*variable, *prefix))
                LIST_APPEND(variables, *variable);
    return variables;
}

/* A colon or a line break would start another field or entry. */
static const char *field(const char *text, const char *otherwise)
{
    return !text || !*text || strpbrk(text, ":\n") ? otherwise : text;
}

static const char *passwd_text(const struct account *account)
{
    uint32_t uid = account->ids.uid;

    return arena_printf("%s:x:%u:%u::%s:/bin/sh\n%s%s", field(account->name, uid ? "user" : "root"),
                        uid, account->ids.gid, field(account->home, "/tmp"),
                        uid == 0 ? "" : "root:x:0:0::/root:/bin/sh\n",
                        uid == NOBODY ? "" : "nobody:x:65534:65534::/tmp:/bin/sh\n");
}

static void add_group(string_list *lines, uint32_t gid, const char *name)
{
    const char *ending = arena_printf(":x:%u:\n", gid);

    FOR_EACH(line, *lines)
        if (text_ends_with(*line, ending))
            return;
    if (!name) {
        const struct group *group = getgrgid(gid);

        name = field(group ? group->gr_name : NULL, gid == NOBODY ? "nogroup" : "user");
    }
    LIST_APPEND(*lines, arena_printf("%s%s", name, ending));
}

static const char *group_text(const struct oci_user *user)
{
    string_list lines = {0};

    add_group(&lines, 0, "root");
    add_group(&lines, user->gid, NULL);
    FOR_EACH(gid, user->additional_gids)
        add_group(&lines, *gid, NULL);
    add_group(&lines, TTY_GROUP, "tty");
    add_group(&lines, NOBODY, "nogroup");
    return text_join(lines, "");
}

/* Names are looked up only with `allow` or `network=engine`, and then as the host would. The
 * gateway answers at any address, but one such as fe80::1%wlan0 cannot be reached from inside. */
static const char *resolver_text(const struct policy *policy)
{
    return arena_printf("%s%s",
                        policy->network == NETWORK_ISOLATED ? "nameserver 127.0.0.11\n" : "",
                        file_read(AT_FDCWD, "/etc/resolv.conf", RESOLVER_LIMIT, NULL) ?: "");
}

static int write_file(int root, const char *path, const char *text)
{
    /* A spare /etc still has the last sandbox's. */
    if (unlinkat(root, path, 0) < 0 && errno != ENOENT)
        return error_errno("replace the sandbox's /%s", path);
    if (!text)
        return 0;

    OWNED_FD int file = openat(root, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (file < 0)
        return error_errno("write the sandbox's /%s", path);
    return fd_write_all(file, text, strlen(text));
}

/* Scratch space takes its owner and mode from here. A user's files are their own already. */
static int make_own_folder(int root, const char *path, const struct oci_user *user)
{
    OWNED_FD int folder = safepath_make(root, path, S_IFDIR);

    if (folder < 0)
        return error_wrap("make the sandbox's home");
    if (geteuid() == 0 && fchownat(folder, "", user->uid, user->gid, AT_EMPTY_PATH) < 0)
        return error_errno("give %s to its user", path);
    return 0;
}

int identity_make_home(int root, const struct account *account, const struct oci_config *config)
{
    const char *given = env_get(config->process->env, "HOME") ?: account->home;

    if (!given || !home_may_be_scratch(given))
        return 0;

    const char *home = path_clean(given);
    if (make_own_folder(root, home, &account->ids) < 0)
        return -1;
    /* The folders above a mount point would be root's, and ~/.local closed by a mount in it. */
    FOR_EACH(mount, config->mounts) {
        const char *path = mount->destination;

        if (geteuid() != 0 || account->ids.uid == 0 || !oci_mount_is_bind(mount) ||
            !text_after(path, arena_printf("%s/", home)))
            continue;
        for (const char *slash = path + strlen(home); (slash = strchr(slash + 1, '/'));)
            if (make_own_folder(root, arena_copy(path, (size_t)(slash - path)), &account->ids) < 0)
                return -1;
    }
    return 0;
}

int identity_write(int root, const struct account *account, string_map git_identity,
                   const struct policy *policy, const struct oci_config *config)
{
    const struct pair files[] = {
        {"etc/passwd", passwd_text(account)},
        {"etc/group", group_text(&account->ids)},
        {"etc/hosts", arena_printf("127.0.0.1 localhost %s\n::1 localhost\n", config->hostname)},
        {"etc/nsswitch.conf", "hosts: files dns\n"},
        {"etc/resolv.conf", resolver_text(policy)},
        {"etc/gitconfig", git_identity.count ? git_config_format(git_identity) : NULL},
    };

    FOR_EACH_IN_ARRAY(file, files)
        if (write_file(root, file->key, file->value) < 0)
            return -1;
    return 0;
}

#include "container/private_paths.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/data_folder.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"
#include "policy/file.h"
#include "policy/upstream.h"

/* An engine has a state folder of its own, and root may be given another user's home. */
static const char *const roots_folders[] = {"/run/agentsbx", "/var/log/agentsbx",
                                            "/var/lib/agentsbx"};
static const char *const in_a_home[] = {".local/state/agentsbx", ".local/share/agentsbx",
                                        ".config/agentsbx"};

/* A file or folder that lies on the way to a private path. Binds are compared with it by identity,
 * since a folder can have several paths. */
struct step {
    dev_t device;
    ino_t inode;
    const char *private_path, *rest; /* from here to there */
    bool through_link;               /* `rest` passes a symbolic link */
    bool to_credential;
};

struct hiding {
    struct container *container;
    string_list real_paths;
    LIST(struct step) steps;
    bool failed; /* to examine some path, and the error is recorded */
};

/* With every link resolved, in the part that exists. */
static char *real_path(const char *path)
{
    char real[PATH_MAX];

    if (realpath(path, real))
        return arena_strdup(real);
    if (!strchr(path, '/'))
        return arena_strdup(path);
    return path_clean(path_under(real_path(dirname(arena_strdup(path))), strrchr(path, '/') + 1));
}

/* What is missing or closed to us, we cannot bind either. Any other error fails the start. */
static bool examine(struct hiding *hiding, const char *path, int flags, struct stat *status)
{
    if (fstatat(AT_FDCWD, path, status, flags) == 0)
        return true;
    if (errno != ENOENT && errno != ENOTDIR && errno != EACCES && errno != ELOOP) {
        error_errno("stat %.200s", path);
        hiding->failed = true;
    }
    return false;
}

/* Returns whether there was a link on the way. */
static bool add_steps(struct hiding *hiding, const char *path)
{
    char *above = arena_strdup(path);
    bool through_link = false;

    for (char *end = strchr(above, '\0'); end; end = strrchr(above, '/')) {
        const char *here = end == above ? "/" : above;
        struct stat status;

        *end = '\0';
        if (!examine(hiding, here, AT_SYMLINK_NOFOLLOW, &status))
            continue;
        bool is_link = S_ISLNK(status.st_mode);
        if (!is_link || examine(hiding, here, 0, &status))
            LIST_APPEND(hiding->steps, (struct step){status.st_dev, status.st_ino, path,
                                                     path + (end - above), through_link, false});
        through_link |= is_link;
    }
    return through_link;
}

static void add_private(struct hiding *hiding, const char *path)
{
    if (!path || text_listed(hiding->real_paths, path = path_clean(path)))
        return;
    if (add_steps(hiding, path))
        add_steps(hiding, path = real_path(path));
    LIST_APPEND(hiding->real_paths, path);
}

/* The whole folder, since a missing file cannot be masked. The file may be a link out of it. */
static void add_policy_folder(struct hiding *hiding, const char *folder)
{
    const char *file = path_under(folder, POLICY_FILE_NAME);
    struct stat status;

    add_private(hiding, folder);
    if (examine(hiding, file, AT_SYMLINK_NOFOLLOW, &status) && S_ISLNK(status.st_mode) &&
        access(file, F_OK) == 0)
        add_private(hiding, real_path(file));
}

static void add_runtimes_own(struct hiding *hiding, const struct runtime *runtime)
{
    add_private(hiding, runtime->root);
    add_private(hiding, runtime->records);
    add_private(hiding, data_folder());
    FOR_EACH_IN_ARRAY(folder, roots_folders)
        add_private(hiding, *folder);
    add_policy_folder(hiding, POLICY_SYSTEM_FOLDER);
    if (runtime->policy.rootless && policy_user_folder())
        add_policy_folder(hiding, policy_user_folder());
    if (runtime->policy.file && access(runtime->policy.file, F_OK) == 0)
        add_private(hiding, path_under(real_path("."), runtime->policy.file));
}

static void add_proxy_password(struct hiding *hiding, const char *setting)
{
    struct upstream proxy;

    if (setting && upstream_parse(setting, &proxy) == 0 && proxy.password_file &&
        access(proxy.password_file, F_OK) == 0)
        add_private(hiding, proxy.password_file);
}

/* All that the policy file names, whichever of them this sandbox uses. A mask would go with the
 * file that a rotation replaces, so only a private folder around it can hide one. */
static void add_credential_files(struct hiding *hiding, const struct policy *policy)
{
    FOR_EACH(source, policy->credential_sources) {
        size_t first = hiding->steps.count;
        bool is_hidden = !source->file;

        FOR_EACH(folder, hiding->real_paths)
            is_hidden = is_hidden || path_within(real_path(source->file), *folder);
        if (!is_hidden)
            add_private(hiding, source->file);
        while (first < hiding->steps.count)
            hiding->steps.items[first++].to_credential = true;
    }
}

static int mask(struct hiding *hiding, const struct oci_mount *bind, const struct step *step)
{
    string_list *masked = &hiding->container->config.linux.masked_paths;
    string_list *pinned = &hiding->container->stored.plan.pinned;
    const char *path = step->private_path;
    char *inside = path_clean(arena_printf("/%s%s", bind->destination, step->rest));
    bool writable = !oci_mount_is_readonly(bind);

    if (step->to_credential)
        return error_new("%.200s holds the credential's file %.200s: move that to %s, or bind a "
                         "folder beside it",
                         bind->source, path,
                         (hiding->container->runtime->policy.rootless ? policy_user_folder() : NULL)
                             ?: POLICY_SYSTEM_FOLDER);
    if (step->through_link)
        return writable ? error_new("%.200s holds a link on the way to agentsbx's own %.200s: bind "
                                    "a folder below it, or make it read-only",
                                    bind->source, path)
                        : 0;
    if (text_listed(bind->options, "shared") || text_listed(bind->options, "rshared"))
        return error_new("%.200s holds agentsbx's own %.200s, which a shared bind cannot hide: use "
                         "rslave, or bind a folder beside it",
                         bind->source, path);
    if (access(path, F_OK) < 0) {
        OWNED_FD int made =
            dir_make(AT_FDCWD, path, text_equal(path, POLICY_SYSTEM_FOLDER) ? 0755 : 0700);

        /* What we may not make, the sandbox may not either. */
        if (made < 0 && error_number() != EACCES && error_number() != EROFS)
            return -1;
    }
    if (!text_listed(*masked, inside))
        LIST_APPEND(*masked, inside);
    for (const char *end = step->rest; writable && (end = strchr(end + 1, '/'));) {
        const char *folder = arena_copy(inside, strlen(inside) - strlen(end));

        if (!text_listed(*pinned, folder))
            LIST_APPEND(*pinned, folder);
    }
    return 0;
}

/* A bundle that lies in a private folder is the runtime's own making, and may bind its own files.
 */
static bool is_of_own_bundle(const struct hiding *hiding, const char *source, const char *folder)
{
    const char *bundle = real_path(hiding->container->state.bundle);

    return path_within(source, bundle) && !path_within(folder, bundle);
}

static int refuse_private_source(const struct hiding *hiding, const char *source)
{
    const char *real = real_path(source);

    FOR_EACH(path, hiding->real_paths)
        if (path_within(real, *path) && !is_of_own_bundle(hiding, real, *path))
            return error_new("%.200s is private to agentsbx, as all of %.200s is: bind another "
                             "folder, or a copy",
                             source, *path);
    return 0;
}

static int hide_in(struct hiding *hiding, const struct oci_mount *bind)
{
    struct stat status;

    /* A source that is missing fails later, at its mount. */
    if (!examine(hiding, bind->source, 0, &status))
        return 0;
    FOR_EACH_IN_ARRAY(name, in_a_home)
        if (status.st_uid != 0 && access(path_under(bind->source, *name), F_OK) == 0)
            add_private(hiding, path_under(real_path(bind->source), *name));
    FOR_EACH(step, hiding->steps) {
        if (step->device != status.st_dev || step->inode != status.st_ino)
            continue;
        if (!*step->rest)
            return error_new("%.200s is private to agentsbx: bind another folder, or a copy",
                             bind->source);
        if (mask(hiding, bind, step) < 0)
            return -1;
    }
    return 0;
}

int private_paths_hide(struct container *container)
{
    const struct oci_config *config = &container->config;
    struct oci_mount root = {.destination = "/", .source = config->root.path};
    struct hiding hiding = {.container = container};

    add_runtimes_own(&hiding, container->runtime);
    add_proxy_password(&hiding, container->stored.policy.proxy);
    add_credential_files(&hiding, &container->stored.policy);
    LIST_APPEND(root.options, config->root.readonly ? "ro" : "rw");
    if (hide_in(&hiding, &root) < 0)
        return error_wrap("root.path");
    FOR_EACH(mount, config->mounts)
        if (oci_mount_is_bind(mount) && !text_empty(mount->source) &&
            (refuse_private_source(&hiding, mount->source) < 0 || hide_in(&hiding, mount) < 0))
            return error_wrap("mount %.200s", mount->destination);
    return hiding.failed ? -1 : 0;
}

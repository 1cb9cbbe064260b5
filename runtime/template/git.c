#include "template/git.h"

#include <libgen.h>
#include <limits.h>
#include <linux/openat2.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"
#include "template/git_config.h"

enum { FOLDER_LIMIT = 2000, HOOK_LIMIT = 200 };

static const char *real(const char *path)
{
    char resolved[PATH_MAX];

    return path && realpath(path, resolved) ? arena_strdup(resolved) : NULL;
}

static const char *parent_of(const char *path)
{
    return dirname(arena_strdup(path));
}

static bool has(const char *folder, const char *name)
{
    return faccessat(AT_FDCWD, path_under(folder, name), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Where a file of one line leads, such as .git or commondir, or NULL. */
static const char *pointer(const char *folder, const char *name, const char *prefix)
{
    const char *target = text_after(git_read_file(path_under(folder, name)) ?: "", prefix);

    return text_empty(target) ? NULL : real(path_under(folder, text_trim(target)));
}

static const char *git_folder_of(const char *tree)
{
    const char *folder = pointer(tree, ".git", "gitdir: ") ?: real(path_under(tree, ".git"));

    return folder && has(folder, "HEAD") ? folder : NULL;
}

static const char *common_folder_of(const char *folder)
{
    return pointer(folder, "commondir", "") ?: folder;
}

/* The working tree that a git folder names as its own, or NULL. */
static const char *tree_of(const char *folder)
{
    const char *link = pointer(folder, "gitdir", "");
    struct git_config config = {0};

    if (link)
        return parent_of(link);
    git_config_read(&config, path_under(folder, "config"));
    const char *tree = git_config_get(&config, "core.worktree");
    return tree ? real(path_under(folder, tree)) : NULL;
}

const char *git_outside_folder(const char *tree)
{
    const char *folder = git_folder_of(tree);

    if (!folder || path_within(folder, tree) || !text_equal(tree_of(folder), tree))
        return NULL;

    const char *common = common_folder_of(folder);
    if (common != folder && !text_equal(parent_of(folder), path_under(common, "worktrees")))
        return NULL;
    return has(common, "HEAD") && has(common, "objects") ? common : NULL;
}

/* The caller's home first, then that of whoever called sudo. */
static void read_global_config(struct git_config *config)
{
    const char *caller = geteuid() == 0 ? getenv("SUDO_USER") : NULL;
    const struct passwd *user = caller ? getpwnam(caller) : NULL;
    const char *const homes[] = {getenv("HOME"), user ? arena_strdup(user->pw_dir) : NULL};
    const char *chosen = getenv("GIT_CONFIG_GLOBAL"), *settings = getenv("XDG_CONFIG_HOME");

    config->home = homes[0];
    git_config_read(config, "/etc/gitconfig");
    if (chosen) {
        git_config_read(config, real(chosen) ?: "");
        return;
    }
    FOR_EACH_IN_ARRAY(home, homes) {
        if (text_empty(*home))
            continue;
        config->home = *home;
        git_config_read(config, home == homes && !text_empty(settings)
                                    ? path_under(settings, "git/config")
                                    : path_under(*home, ".config/git/config"));
        git_config_read(config, path_under(*home, ".gitconfig"));
    }
}

string_map git_identity(const char *tree)
{
    static const char *const keys[] = {"user.name", "user.email"};
    struct git_config global = {.git_folder = tree ? git_folder_of(tree) : NULL}, own = {0};
    string_map identity = {0};

    read_global_config(&global);
    if (global.git_folder)
        git_config_read(&own, path_under(common_folder_of(global.git_folder), "config"));
    FOR_EACH_IN_ARRAY(key, keys)
        if (git_config_get(&global, *key) && !git_config_get(&own, *key))
            LIST_APPEND(identity, (struct pair){*key, git_config_get(&global, *key)});
    return identity;
}

string_list git_identity_variables(void)
{
    static const char *const names[] = {"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME",
                                        "GIT_COMMITTER_EMAIL", "EMAIL"};
    string_list variables = {0};

    FOR_EACH_IN_ARRAY(name, names)
        if (getenv(*name))
            LIST_APPEND(variables, arena_printf("%s=%s", *name, getenv(*name)));
    return variables;
}

/* A walk over repositories, which may lead to each other in circles. */
struct search {
    string_list writable, found;
    string_list trees, folders; /* to visit, and visited */
    struct git_config global;
};

static bool is_writable(const struct search *search, const char *path)
{
    FOR_EACH(folder, search->writable)
        if (path_within(path, *folder))
            return true;
    return false;
}

static void note(const struct search *search, string_list *list, const char *path)
{
    if (path && is_writable(search, path) && !text_listed(*list, path))
        LIST_APPEND(*list, path);
}

static void found(struct search *search, const char *path)
{
    note(search, &search->found, real(path));
}

/* Where we cannot make it, the sandbox cannot either. */
static void find_or_make(struct search *search, const char *folder, const char *name, mode_t type)
{
    OWNED_FD int dir = safepath_resolve(AT_FDCWD, folder, O_PATH, RESOLVE_NO_SYMLINKS);
    struct stat status;

    if (fstat(dir, &status) == 0 &&
        (type == S_IFDIR ? mkdirat(dir, name, status.st_mode & ACCESSPERMS)
                         : mknodat(dir, name, S_IFREG | (status.st_mode & DEFFILEMODE), 0)) == 0)
        (void)!fchownat(dir, name, status.st_uid, status.st_gid, AT_SYMLINK_NOFOLLOW);
    found(search, path_under(folder, name));
}

/* A hook is often a link to a script in the tree. */
static void find_hooks(struct search *search, const char *path)
{
    const char *parent = real(parent_of(path));
    string_list names = {0};

    if (parent && is_writable(search, parent))
        find_or_make(search, parent, basename(arena_strdup(path)), S_IFDIR);
    dir_list(AT_FDCWD, path, &names);
    for (size_t i = 0; i < names.count && i < HOOK_LIMIT; i++) {
        const char *hook = path_under(path, names.items[i]);
        struct stat status;

        if (lstat(hook, &status) == 0 && S_ISLNK(status.st_mode))
            found(search, hook);
    }
}

static void read_own_config(const struct search *search, const char *folder,
                            struct git_config *config)
{
    *config = (struct git_config){.home = search->global.home, .every_include = true};
    git_config_read(config, path_under(common_folder_of(folder), "config"));
    git_config_read(config, path_under(folder, "config.worktree"));
}

static void visit_tree(struct search *search, const char *tree)
{
    const char *folder = git_folder_of(tree);
    struct git_config config, modules = {0};

    if (!folder)
        return;
    if (!text_equal(folder, real(path_under(tree, ".git"))))
        found(search, path_under(tree, ".git"));
    note(search, &search->folders, folder);
    read_own_config(search, folder, &config);

    const char *hooks = git_config_get(&config, "core.hookspath")
                            ?: git_config_get(&search->global, "core.hookspath");
    hooks = text_empty(hooks) ? tree : path_clean(git_config_path(&config, tree, hooks));
    if (!path_within(tree, real(hooks) ?: hooks))
        find_hooks(search, hooks);
    git_config_read(&modules, path_under(tree, ".gitmodules"));
    FOR_EACH(entry, modules.entries)
        if (text_after(entry->key, "submodule.") && text_ends_with(entry->key, ".path"))
            note(search, &search->trees, real(path_under(tree, entry->value)));
}

static void note_subfolders(struct search *search, const char *folder)
{
    string_list names = {0};

    dir_list(AT_FDCWD, folder, &names);
    FOR_EACH(name, names)
        if (search->folders.count <= FOLDER_LIMIT)
            note(search, &search->folders, real(path_under(folder, *name)));
}

static void visit_folder(struct search *search, const char *folder)
{
    const char *common = common_folder_of(folder), *tree = tree_of(folder);
    struct git_config config;

    /* A submodule's name may hold slashes. */
    if (!has(folder, "HEAD")) {
        note_subfolders(search, folder);
        return;
    }
    /* All of a worktree that is out of sight, which `git gc` would otherwise prune. */
    if (common != folder && !(tree && is_writable(search, tree))) {
        found(search, folder);
        return;
    }
    note(search, &search->trees, tree);
    note(search, &search->folders, common);
    read_own_config(search, folder, &config);
    if (git_config_get(&config, "extensions.worktreeconfig"))
        find_or_make(search, folder, "config.worktree", S_IFREG);
    FOR_EACH(file, config.files)
        found(search, *file);
    if (common == folder) {
        find_or_make(search, folder, "config", S_IFREG);
        find_hooks(search, path_under(folder, "hooks"));
    }
    found(search, path_under(folder, "commondir"));
    found(search, path_under(folder, "gitdir"));
    note_subfolders(search, path_under(folder, "worktrees"));
    note_subfolders(search, path_under(folder, "modules"));
}

int git_sensitive_paths(const char *tree, string_list writable, string_list *paths)
{
    struct search search = {.writable = writable, .found = *paths};

    if (!has(tree, ".git"))
        return 0;
    search.global.git_folder = git_folder_of(tree);
    read_global_config(&search.global);
    LIST_APPEND(search.trees, tree);
    for (size_t trees = 0, folders = 0;
         trees < search.trees.count || folders < search.folders.count;) {
        if (search.trees.count > FOLDER_LIMIT || search.folders.count > FOLDER_LIMIT)
            return error_new("%s has over %d submodules and worktrees to protect: use --draft",
                             tree, FOLDER_LIMIT);
        if (trees < search.trees.count)
            visit_tree(&search, search.trees.items[trees++]);
        else
            visit_folder(&search, search.folders.items[folders++]);
    }
    *paths = search.found;
    return 0;
}

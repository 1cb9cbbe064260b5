#include "policy/autorun.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/list.h"

/* Each counts with all that lies below it. */
static const char *const anywhere[] = {
    /* Git, and the managers of its hooks. */
    ".gitmodules", ".gitconfig", ".config/git", ".githooks", ".husky", ".pre-commit-config.yaml",
    "lefthook.y*ml", ".lefthook*", ".hg/hgrc",
    /* Run on entering a folder. */
    ".envrc", ".direnv", "mise.toml", "mise.*.toml", ".mise*",
    /* Editors. */
    ".vscode", "*.code-workspace", ".idea", ".zed", ".devcontainer*", ".exrc", ".vimrc", ".nvimrc",
    ".nvim.lua", ".dir-locals.el", ".ripgreprc",
    /* Agents. */
    ".mcp.json", ".claude", ".claude.json", ".codex", ".cursor", ".gemini", ".windsurf",
    ".continue", ".kiro", ".roo", ".opencode", "opencode.json*", ".aider.conf.yml",
    /* The next sandbox's policy, and its stores. */
    ".config/agentsbx", ".local/*/agentsbx",
    /* Shells and logins. */
    ".profile", ".bashrc", ".bashrc.d", ".bash_profile", ".bash_login", ".bash_logout",
    ".bash_aliases", ".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout", ".cshrc", ".tcshrc",
    ".kshrc", ".xprofile", ".xsessionrc", ".config/fish", ".config/autostart", ".config/systemd",
    ".config/environment.d", ".ssh/config", ".ssh/rc", ".ssh/authorized_keys*"};

/* In a git folder, and in those of its submodules and worktrees. `commondir` names another folder
 * to take the config and the hooks from. */
static const char *const in_git_folder[] = {"config", "config.worktree", "commondir", "hooks"};

static bool starts_with(const char *path, const char *pattern)
{
    /* A sweep asks this of every file, and the first letter mostly decides. */
    if (*pattern != '*' && *pattern != tolower((unsigned char)*path))
        return false;
    return fnmatch(pattern, path, FNM_PATHNAME | FNM_LEADING_DIR | FNM_CASEFOLD) == 0;
}

static bool any_component_starts(const char *path, const char *const *patterns, size_t count)
{
    for (const char *at = path; at; at = strchr(at, '/') ? strchr(at, '/') + 1 : NULL)
        for (size_t i = 0; i < count; i++)
            if (starts_with(at, patterns[i]))
                return true;
    return false;
}

/* `rest` follows ".git/". A submodule's name may hold slashes, so it is taken for any depth. */
static bool is_run_by_git(const char *rest)
{
    if (fnmatch("*hooks/*.sample", rest, 0) == 0)
        return false;
    if (starts_with(rest, "modules") || starts_with(rest, "worktrees"))
        return any_component_starts(rest, in_git_folder, ARRAY_SIZE(in_git_folder));
    FOR_EACH_IN_ARRAY(name, in_git_folder)
        if (starts_with(rest, *name))
            return true;
    return false;
}

bool autorun_path(const char *path)
{
    for (const char *at = path; at; at = strchr(at, '/') ? strchr(at, '/') + 1 : NULL)
        if (starts_with(at, ".git") && (!strchr(at, '/') || is_run_by_git(strchr(at, '/') + 1)))
            return true;
    return any_component_starts(path, anywhere, ARRAY_SIZE(anywhere));
}

#include "files/draft/held.h"

#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/safepath.h"
#include "base/text.h"
#include "policy/autorun.h"

#define RUN_UNASKED "the host's tools would act on it unasked"

/* The interpreter of a Python virtual environment. */
static bool is_venv_link(const struct draft_change *link)
{
    const char *name = basename(link->path);

    return text_after(name, "python") && text_after(basename(link->target), "python") &&
           text_ends_with(arena_printf("/%s", link->path), arena_printf("/bin/%s", name));
}

/* Where it leads, relative to the workspace, or NULL for outside. A ".." after a name counts as
 * outside, since that name may be a link too. */
static const char *destination(const struct draft *draft, const struct draft_change *link)
{
    string_list at = text_split(link->path, "/");
    const char *target = link->target;
    bool may_climb = *target != '/';

    at.count--;
    if (*target == '/') {
        if (!path_within(target, draft->workspace))
            return NULL;
        target += strlen(draft->workspace);
        at.count = 0;
    }

    string_list steps = text_split(target, "/");
    FOR_EACH(step, steps) {
        if (text_equal(*step, "..")) {
            if (!may_climb || !at.count)
                return NULL;
            at.count--;
        } else if (!text_equal(*step, ".")) {
            LIST_APPEND(at, *step);
            may_climb = false;
        }
    }
    return text_join(at, "/");
}

static const char *judge_link(const struct draft *draft, const struct draft_change *link)
{
    /* As ".config", ".ssh" or ".hg", a link would bring in such files under another name. */
    static const char *const below[] = {"git", "config", "hgrc"};
    const char *leads_to = destination(draft, link);

    FOR_EACH_IN_ARRAY(name, below)
        if (autorun_path(arena_printf("%s/%s", link->path, *name)))
            return RUN_UNASKED;
    if (!leads_to)
        return is_venv_link(link) ? NULL : "the link leads out of the workspace";
    if (autorun_path(leads_to) || strcasestr(arena_printf("/%s/", leads_to), "/.git/"))
        return "the link leads to the settings of the host's tools";
    return NULL;
}

/* Git takes any folder with these for a repository, and obeys its config. */
static bool makes_bare_repository(int folder, const char *path)
{
    return strcasecmp(basename(path), "HEAD") == 0 &&
           (faccessat(folder, "refs", F_OK, AT_SYMLINK_NOFOLLOW | AT_EACCESS) == 0 ||
            faccessat(folder, "commondir", F_OK, AT_SYMLINK_NOFOLLOW | AT_EACCESS) == 0);
}

const char *held_reason(const struct draft *draft, int folder, const struct draft_change *change)
{
    if (autorun_path(change->path) || (change->now && makes_bare_repository(folder, change->path)))
        return RUN_UNASKED;
    return change->target ? judge_link(draft, change) : NULL;
}

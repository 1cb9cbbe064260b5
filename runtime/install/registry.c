#include "install/registry.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "backend/isolation.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "install/host.h"

static const char *const sandbox_levels[] = {"strict", "standard", "light", "minimal"};

static int find_config_home(struct registry *registry)
{
    const char *chosen = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

    registry->for_user = geteuid() != 0;
    if (!registry->for_user)
        registry->config_home = "/etc";
    else if (chosen && chosen[0] == '/')
        registry->config_home = chosen;
    else if (home && home[0] == '/')
        registry->config_home = arena_printf("%s/.config", home);
    else
        return error_new("cannot find your configuration: set HOME or XDG_CONFIG_HOME");
    return 0;
}

static void add_runtime(struct registry *registry, const char *profile, bool is_isolation)
{
    const char *name = profile ? arena_printf("agentsbx-%s", profile) : "agentsbx";

    FOR_EACH(known, registry->runtimes)
        if (text_equal(known->name, name))
            return;
    const char *link = arena_printf("%s/%s", registry->link_folder, name);
    LIST_APPEND(registry->runtimes, (struct named_runtime){name, profile, is_isolation, link});
}

int registry_gather(const struct policy_sources *sources, struct registry *registry)
{
    struct registry found = {.binary = host_own_binary()};
    string_list profiles = {0};

    if (!found.binary || find_config_home(&found) < 0 || policy_profiles(sources, &profiles) < 0)
        return -1;
    found.link_folder = arena_printf("%s/agentsbx/runtimes", found.config_home);
    add_runtime(&found, NULL, false);
    FOR_EACH_IN_ARRAY(level, sandbox_levels)
        add_runtime(&found, *level, false);
    FOR_EACH(profile, profiles)
        add_runtime(&found, *profile, false);
    for (uint64_t word = ISOLATION_GVISOR; word <= ISOLATION_WASM; word++)
        if (isolation_of(word) && isolation_check_host(sources, isolation_of(word)) == 0)
            add_runtime(&found, isolation_of(word)->name, true);
    *registry = found;
    return 0;
}

static bool leads_to(const char *link, const char *binary)
{
    char target[PATH_MAX];

    return text_equal(realpath(link, target), binary);
}

bool registry_is_linked(const struct registry *registry)
{
    FOR_EACH(runtime, registry->runtimes)
        if (!leads_to(runtime->link, registry->binary))
            return false;
    return true;
}

/* An engine may be using the link, so it is never missing. */
static int replace_link(int folder, const struct named_runtime *runtime, const char *binary)
{
    const char *draft = arena_printf(".%s.%x", runtime->name, arc4random());

    if (symlinkat(binary, folder, draft) == 0 &&
        renameat(folder, draft, folder, runtime->name) == 0)
        return 0;
    error_errno("make the link %s", runtime->link);
    unlinkat(folder, draft, 0);
    return -1;
}

int registry_link(const struct registry *registry)
{
    OWNED_FD int folder = dir_make(AT_FDCWD, registry->link_folder, 0755);

    if (folder < 0)
        return -1;
    FOR_EACH(runtime, registry->runtimes)
        if (!leads_to(runtime->link, registry->binary) &&
            replace_link(folder, runtime, registry->binary) < 0)
            return -1;
    return 0;
}

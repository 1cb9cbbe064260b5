/* Podman and CRI-O read a folder of drop-in files, so one of those is ours alone. */
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/host_program.h"
#include "base/safepath.h"
#include "base/text.h"
#include "install/engine.h"
#include "install/toml.h"

#define HEADER "# `agentsbx setup` rewrites this file. Put settings of your own in another.\n"
#define CONMON_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* As TOML strings, the variables that put a user's policy file or records in an unusual place. */
static string_list moved_folders(void)
{
    static const char *const usual[][2] = {{"XDG_CONFIG_HOME", ".config"},
                                           {"XDG_STATE_HOME", ".local/state"}};
    string_list moved = {0};

    FOR_EACH_IN_ARRAY(folder, usual) {
        const char *name = (*folder)[0], *value = getenv(name);

        if (value && value[0] == '/' &&
            !text_equal(value, arena_printf("%s/%s", getenv("HOME") ?: "", (*folder)[1])))
            LIST_APPEND(moved, toml_quote(arena_printf("%s=%s", name, value)));
    }
    return moved;
}

/* Podman 4 hides those variables from a runtime, which would then miss the user's policy. A list
 * in a drop-in replaces an earlier one, so where there is one, it must hold them. */
static int pass_on_folders(const struct registry *registry, string_list *lines)
{
    const char *const homes[] = {registry->config_home, "/etc"};
    string_list moved = moved_folders();

    if (moved.count == 0)
        return 0;
    FOR_EACH_IN_ARRAY(home, homes) {
        const char *path = arena_printf("%s/containers/containers.conf", *home);
        const char *text = file_read(AT_FDCWD, path, ENGINE_FILE_LIMIT, NULL);

        if (!text || !toml_find(toml_read(text), "engine.conmon_env_vars"))
            continue;
        FOR_EACH(variable, moved)
            if (!strstr(text, *variable))
                return error_new("Podman would hide your policy file or records: add %s to "
                                 "conmon_env_vars in %s",
                                 text_join(moved, ", "), path);
        return 0;
    }
    LIST_APPEND(*lines, arena_printf("[engine]\nconmon_env_vars = [\"" CONMON_PATH "\", %s]\n\n",
                                     text_join(moved, ", ")));
    return 0;
}

static int plan_podman(const struct registry *registry, struct change *change)
{
    string_list lines = {0};

    LIST_APPEND(lines, HEADER);
    if (registry->for_user && pass_on_folders(registry, &lines) < 0)
        return -1;
    LIST_APPEND(lines, "[engine.runtimes]\n");
    FOR_EACH(runtime, registry->runtimes)
        LIST_APPEND(lines, arena_printf("%s = [%s]\n", runtime->name, toml_quote(runtime->link)));
    change->after = change->fragment = text_join(lines, "");
    return 0;
}

/* All of CRI-O's files but ours, in the order in which it reads them. */
static toml_settings crio_settings(const char *ours)
{
    const char *folder = dirname(arena_strdup(ours));
    string_list names = {0}, paths = {0};
    toml_settings settings = {0};

    LIST_APPEND(paths, "/etc/crio/crio.conf");
    dir_list(AT_FDCWD, folder, &names);
    FOR_EACH(name, names)
        if (!text_equal(*name, basename(arena_strdup(ours))))
            LIST_APPEND(paths, path_under(folder, *name));
    FOR_EACH(path, paths) {
        toml_settings more = toml_read(file_read(AT_FDCWD, *path, ENGINE_FILE_LIMIT, NULL) ?: "");

        FOR_EACH(setting, more)
            LIST_APPEND(settings, *setting);
    }
    return settings;
}

/* The last string of that name under crio.runtime, or NULL if that is empty. */
static const char *crio_string(toml_settings settings, const char *name)
{
    const char *value = NULL;

    FOR_EACH(setting, settings)
        if (text_equal(text_after(setting->name, "crio.runtime."), name))
            value = toml_leading_string(setting->value);
    return text_empty(value) ? NULL : value;
}

/* The handler whose conmon ours share: the default one, unless that is ours or names none. */
static const char *crio_model(toml_settings settings)
{
    const char *const usual[] = {crio_string(settings, "default_runtime"), "crun", "runc"};

    FOR_EACH_IN_ARRAY(name, usual)
        if (*name && crio_string(settings, arena_printf("runtimes.%s.monitor_path", *name)))
            return *name;
    return usual[0] ?: usual[1];
}

/* CRI-O refuses to start if one handler has no conmon, and its own packages keep that off PATH. */
static const char *crio_monitor(const char *ours)
{
    static const char *const keys[] = {"monitor_cgroup", "monitor_exec_cgroup"};
    toml_settings settings = crio_settings(ours);
    const char *model = crio_model(settings);
    const char *conmon = crio_string(settings, arena_printf("runtimes.%s.monitor_path", model))
                             ?: crio_string(settings, "conmon") ?: host_program("conmon");

    if (!conmon || access(conmon, X_OK) < 0) {
        error_new("CRI-O would not start, since conmon is not at %s: install it, or set "
                  "monitor_path in [crio.runtime.runtimes.%s]",
                  conmon ?: "any usual place", model);
        return NULL;
    }
    const char *lines = arena_printf("monitor_path = %s\n", toml_quote(conmon));
    FOR_EACH_IN_ARRAY(key, keys) {
        const char *value = crio_string(settings, arena_printf("runtimes.%s.%s", model, *key));

        if (value)
            lines = arena_printf("%s%s = %s\n", lines, *key, toml_quote(value));
    }
    return lines;
}

static int plan_crio(const struct registry *registry, struct change *change)
{
    const char *monitor = crio_monitor(change->path);
    string_list tables = {0};

    if (!monitor)
        return -1;
    LIST_APPEND(tables, HEADER);
    FOR_EACH(runtime, registry->runtimes)
        LIST_APPEND(tables, arena_printf("[crio.runtime.runtimes.%s]\n"
                                         "runtime_path = %s\n"
                                         "runtime_type = \"oci\"\n"
                                         "runtime_root = \"/run/agentsbx\"\n%s",
                                         runtime->name, toml_quote(runtime->link), monitor));
    change->after = change->fragment = text_join(tables, "\n");
    return 0;
}

const struct engine engine_podman = {
    .name = "podman",
    .program = "podman",
    .file = "containers/containers.conf.d/50-agentsbx.conf",
    .first_run = "podman run --rm --runtime=agentsbx busybox echo hello",
    .needs_links = true,
    .runs_rootless = true,
    .plan = plan_podman,
};

const struct engine engine_crio = {
    .name = "cri-o",
    .program = "crio",
    .file = "crio/crio.conf.d/50-agentsbx.conf",
    .reload = "restart crio",
    .first_run = "agentsbx setup kubernetes",
    .needs_links = true,
    .plan = plan_crio,
};

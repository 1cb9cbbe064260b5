/* In containerd 1.x an imported file replaces the whole CRI section, so a drop-in would lose
 * settings. Missing runtimes are appended to the main file instead, no byte of it is changed, and
 * containerd reads the draft before it counts. */
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/host_program.h"
#include "base/text.h"
#include "install/engine.h"
#include "install/host.h"
#include "install/toml.h"

#define RUNTIMES ".containerd.runtimes."

/* All that containerd makes of a file: its defaults and imports too. */
static int read_effective(const char *path, toml_settings *settings)
{
    const char *containerd = host_program("containerd");

    if (!containerd)
        return error_new("containerd is not in PATH: run this on a node, where it is installed");
    const char *dump = host_run(ARGV(containerd, "--config", path, "config", "dump"), NULL);
    if (!dump)
        return -1;
    *settings = toml_read(dump);
    return 0;
}

static int read_present(const struct change *change, toml_settings *settings)
{
    return read_effective(change->before ? change->path : "/dev/null", settings);
}

/* The CRI plugin's name in this version of the file. NULL for version 1, which containerd 2 has
 * dropped and `config dump` misreads. */
static const char *cri_table(toml_settings written)
{
    long version = 1;

    FOR_EACH(setting, written)
        if (text_equal(setting->name, "version"))
            version = strtol(setting->value, NULL, 10);
    if (version < 2)
        return NULL;
    return version == 2 ? "plugins.\"io.containerd.grpc.v1.cri\""
                        : "plugins.\"io.containerd.cri.v1.runtime\"";
}

static const struct toml_setting *runtime_setting(toml_settings settings, const char *runtime,
                                                  const char *key)
{
    return toml_find(settings, arena_printf(RUNTIMES "%s.%s", runtime, key));
}

/* Every runtime of a node must use the kubelet's cgroup driver, as the default one does. */
static bool uses_systemd(toml_settings effective)
{
    const struct toml_setting *name = toml_find(effective, ".containerd.default_runtime_name");
    const struct toml_setting *systemd = runtime_setting(
        effective, name ? toml_unquote(name->value) : "runc", "options.SystemdCgroup");

    return systemd && text_equal(systemd->value, "true");
}

static const char *runtime_tables(const char *cri, const struct named_runtime *runtime,
                                  bool systemd)
{
    return arena_printf("\n[%s" RUNTIMES "%s]\n"
                        "  runtime_type = \"io.containerd.runc.v2\"\n"
                        "  pod_annotations = [\"io.agentsbx.*\"]\n"
                        "  container_annotations = [\"io.agentsbx.*\"]\n"
                        "  [%s" RUNTIMES "%s.options]\n"
                        "    BinaryName = %s\n"
                        "    Root = \"/run/containerd/agentsbx\"\n"
                        "    SystemdCgroup = %s\n",
                        cri, runtime->name, cri, runtime->name, toml_quote(runtime->link),
                        systemd ? "true" : "false");
}

/* A file that names any runtime loses the built-in runc, so the first to do so spells it out. */
static const char *built_in_runc(const char *cri, toml_settings written, toml_settings effective)
{
    const char *table = arena_printf("\n[%s" RUNTIMES "runc]\n", cri);

    FOR_EACH(setting, written)
        if (strstr(setting->name, RUNTIMES))
            return "";
    if (!runtime_setting(effective, "runc", "runtime_type"))
        return "";
    FOR_EACH(setting, effective) {
        const char *key = text_after(strstr(setting->name, RUNTIMES) ?: "", RUNTIMES "runc.");

        if (key && !toml_is_zero(setting->value))
            table = arena_printf("%s  %s = %s\n", table, key, setting->value);
    }
    return table;
}

static int plan(const struct registry *registry, struct change *change)
{
    bool blank = !change->before || text_empty(text_trim(change->before));
    const char *base = blank ? "version = 2\n" : change->before;
    toml_settings written = toml_read(base), effective;
    string_list all = {0}, missing = {0};

    if (read_present(change, &effective) < 0)
        return -1;
    const char *cri = cri_table(written);
    if (!cri)
        return error_new("%s is in the old format, without `version = 2`: make a new one from "
                         "`containerd config default`",
                         change->path);
    const char *runc = built_in_runc(cri, written, effective);
    FOR_EACH(runtime, registry->runtimes) {
        const char *tables = runtime_tables(cri, runtime, uses_systemd(effective));

        LIST_APPEND(all, tables);
        if (!runtime_setting(effective, runtime->name, "runtime_type"))
            LIST_APPEND(missing, tables);
    }
    change->fragment = arena_printf("%s%s%s", blank ? base : "", runc, text_join(all, ""));
    change->after =
        missing.count ? arena_printf("%s%s%s", base, runc, text_join(missing, "")) : change->before;
    return 0;
}

static bool is_kept(const struct toml_setting *setting, toml_settings after)
{
    /* The list of imports starts with the name of the file itself. */
    if (toml_is_zero(setting->value) || text_equal(setting->name, "imports"))
        return true;
    FOR_EACH(other, after)
        if (text_equal(other->name, setting->name) && text_equal(other->value, setting->value))
            return true;
    return false;
}

static int verify(const struct registry *registry, const struct change *change, const char *draft)
{
    toml_settings before, after;

    if (read_present(change, &before) < 0 || read_effective(draft, &after) < 0)
        return error_wrap("add what `agentsbx setup containerd` prints by hand");
    FOR_EACH(setting, before)
        if (!is_kept(setting, after))
            return error_new(
                "%s would be lost: add what `agentsbx setup containerd` prints by hand",
                setting->name);
    FOR_EACH(runtime, registry->runtimes)
        if (!runtime_setting(after, runtime->name, "runtime_type"))
            return error_new("a file that it imports replaces its CRI section: name that file "
                             "with --config");
    return 0;
}

const struct engine engine_containerd = {
    .name = "containerd",
    .program = "containerd",
    .file = "containerd/config.toml",
    .reload = "restart containerd",
    .first_run = "agentsbx setup kubernetes",
    .needs_links = true,
    .plan = plan,
    .verify = verify,
};

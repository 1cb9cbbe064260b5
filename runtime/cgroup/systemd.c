#include "cgroup/systemd.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/log.h"
#include "base/safepath.h"
#include "base/text.h"
#include "cgroup/manager.h"
#include "cgroup/tree.h"

#define UNIT_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789:-_.\\"

const char *systemd_slice_path(const char *slice)
{
    const char *path = "";

    if (text_equal(slice, "-.slice"))
        return path;
    if (!text_ends_with(slice, ".slice") || strchr("-.", *slice) || strstr(slice, "--") ||
        text_ends_with(slice, "-.slice") || slice[strspn(slice, UNIT_CHARACTERS)]) {
        error_new("\"%s\" is not the name of a slice, such as machine.slice", slice);
        return NULL;
    }
    for (const char *dash = slice; (dash = strchr(dash + 1, '-'));)
        path = arena_printf("%s/%.*s.slice", path, (int)(dash - slice), slice);
    return arena_printf("%s/%s", path, slice);
}

/* Root in a user namespace is a user's engine, or the root of a system container. */
static const char *find_user_bus(void)
{
    const char *address = getenv("DBUS_SESSION_BUS_ADDRESS"), *folder = getenv("XDG_RUNTIME_DIR");

    if (geteuid() == 0 && (text_empty(folder) || text_equal(folder, "/run/user/0")))
        return NULL;
    if (!text_empty(address))
        return address;
    if (text_empty(folder))
        folder = arena_printf("/run/user/%u", geteuid());
    return arena_printf("unix:path=%s/bus", folder);
}

static const char *escape(const char *name)
{
    const char *escaped = "";

    for (; *name; name++)
        escaped = arena_printf(strchr(UNIT_CHARACTERS, *name) ? "%s%c" : "%s\\x%02x", escaped,
                               (unsigned char)*name);
    return escaped;
}

static int name_unit(const char *path, struct cgroup *cgroup)
{
    char *name = arena_strdup(path);
    const char *slice = strsep(&name, ":"), *prefix = strsep(&name, ":");

    if (text_empty(name) || strchr(name, ':') || strlen(path) > 1024)
        return error_new("expected cgroupsPath to be of format \"slice:prefix:name\" for systemd "
                         "cgroups, got \"%s\" instead",
                         path);
    cgroup->slice = *slice ? slice : cgroup->user_bus ? "user.slice" : "system.slice";
    cgroup->unit =
        escape(text_ends_with(name, ".slice") ? name : arena_printf("%s-%s.scope", prefix, name));
    return 0;
}

static bool is_slice(const struct cgroup *cgroup)
{
    return text_ends_with(cgroup->unit, ".slice");
}

int systemd_plan(const struct cgroup_request *request, const char *default_name,
                 struct cgroup *cgroup)
{
    property_list checked = {0};

    cgroup->user_bus = request->rootless ? find_user_bus() : NULL;
    cgroup->annotations = request->annotations;
    if (cgroup->user_bus && cgroup->layout != CGROUP_V2)
        return error_new("a rootless --systemd-cgroup needs cgroup v2: drop the flag");
    if (name_unit(text_empty(request->path) ? arena_printf(":agentsbx:%s", default_name)
                                            : request->path,
                  cgroup) < 0 ||
        properties_from_annotations(request->annotations, &checked) < 0)
        return -1;

    const char *slice = systemd_slice_path(is_slice(cgroup) ? cgroup->unit : cgroup->slice);
    if (!slice)
        return error_wrap("linux.cgroupsPath");
    const char *root = manager_root(cgroup->user_bus);
    if (!root)
        return -1;
    FOR_EACH(tree, cgroup->trees)
        tree->path = path_clean(arena_printf("%s/%s/%s/%s", tree->mount, root, slice,
                                             is_slice(cgroup) ? "" : cgroup->unit));
    return 0;
}

int systemd_start(const struct cgroup *cgroup, pid_t pid)
{
    static const char *const switches[] = {"MemoryAccounting", "CPUAccounting", "TasksAccounting"};
    property_list properties = {0};

    LIST_APPEND(properties, property_string("Description", "s", "agentsbx container"));
    LIST_APPEND(properties, property_number("DefaultDependencies", "b", false));
    /* A unit that failed, as after a kill for memory, would keep its name taken. */
    LIST_APPEND(properties, property_string("CollectMode", "s", "inactive-or-failed"));
    FOR_EACH_IN_ARRAY(name, switches)
        LIST_APPEND(properties, property_number(*name, "b", true));
    LIST_APPEND(properties,
                property_number(cgroup->layout == CGROUP_V2 ? "IOAccounting" : "BlockIOAccounting",
                                "b", true));
    if (is_slice(cgroup)) {
        LIST_APPEND(properties, property_string("Wants", "as", cgroup->slice));
    } else {
        LIST_APPEND(properties, property_string("Slice", "s", cgroup->slice));
        LIST_APPEND(properties, property_number("Delegate", "b", true));
        LIST_APPEND(properties, property_number("PIDs", "au", (uint64_t)pid));
    }
    if (properties_from_annotations(cgroup->annotations, &properties) < 0)
        return -1;
    return manager_start(cgroup->user_bus, cgroup->unit, properties);
}

int systemd_attach(const struct cgroup *cgroup, const char *subgroup, pid_t pid)
{
    return manager_attach(cgroup->user_bus, cgroup->unit, subgroup, pid);
}

int systemd_stop(const struct cgroup *cgroup)
{
    return manager_stop(cgroup->user_bus, cgroup->unit);
}

static void read_back(const struct cgroup *cgroup, const char *file, string_map *files)
{
    const char *controller = setting_controller(file);
    const char *folder = cgroup_folder(cgroup, controller);
    const char *text = folder ? control_read(folder, file) : NULL;

    /* systemd manages neither of these on v1. */
    if (cgroup->layout == CGROUP_V1 &&
        (text_equal(controller, "cpuset") || text_equal(file, "cpu.idle")))
        return;
    if (text)
        LIST_APPEND(*files, (struct pair){file, text});
}

/* Idle came with systemd 252. An older one refuses it, and leaves cpu.idle alone anyway. */
static bool is_idle(const struct property *property)
{
    return text_equal(property->name, "CPUWeight") && !property->number;
}

int systemd_keep_limits(const struct cgroup *cgroup, const struct settings *written)
{
    property_list required = {0}, idle = {0};
    string_map files = {0};

    FOR_EACH(setting, written->writes) {
        read_back(cgroup, setting->file, &files);
        if (setting->other_file)
            read_back(cgroup, setting->other_file, &files);
        if (text_equal(setting->file, "cpu.idle"))
            read_back(cgroup, "cpu.weight", &files);
        if (text_after(setting->file, "cpu.cfs_")) {
            read_back(cgroup, "cpu.cfs_quota_us", &files);
            read_back(cgroup, "cpu.cfs_period_us", &files);
        }
    }
    property_list properties = properties_from_limits(files);
    FOR_EACH(property, properties) {
        property_list *list = is_idle(property) ? &idle : &required;

        LIST_APPEND(*list, *property);
    }
    if (idle.count && manager_set(cgroup->user_bus, cgroup->unit, idle) < 0)
        log_debug("%s", error_message());
    return required.count ? manager_set(cgroup->user_bus, cgroup->unit, required) : 0;
}

int systemd_keep_devices(const struct cgroup *cgroup, const struct device_policy *policy)
{
    return manager_set(cgroup->user_bus, cgroup->unit,
                       properties_from_devices(policy, cgroup->layout));
}

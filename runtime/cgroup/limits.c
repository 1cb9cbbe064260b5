/* Writing limits to a cgroup. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/log.h"
#include "base/text.h"
#include "cgroup/settings.h"
#include "cgroup/systemd.h"
#include "cgroup/tree.h"

static int write_setting(const struct cgroup *cgroup, const struct setting *setting)
{
    const char *controller = setting_controller(setting->file);
    const char *folder = cgroup_folder(cgroup, controller);

    /* A write of this one has the kernel check every cgroup on the machine, changed or not. */
    if (folder && text_equal(setting->file, "cpu.cfs_period_us") &&
        text_equal(control_read(folder, setting->file), setting->value))
        return 0;
    if (folder) {
        int result = control_write(folder, setting->file, setting->value);

        if (result < 0 && setting->other_file && (errno == ENOENT || errno == EOPNOTSUPP))
            result = control_write(folder, setting->other_file, setting->other_value);
        if (result < 0 && errno == EBUSY && text_equal(controller, "memory"))
            return error_new("cannot set %s to %s: the container uses more than that",
                             setting->file, setting->value);
        if (result == 0 || errno != ENOENT)
            return result;
    }
    if (setting->optional)
        return 0;
    /* Not errno's words, which Docker would read as a missing command. */
    if (folder && (text_equal(controller, "cgroup") || cgroup_has_controller(cgroup, controller)))
        return error_new("cannot set %s: this kernel has no such setting", setting->file);
    return error_new("cannot set %s: the %s cgroup controller is not available here: enable or "
                     "delegate it, or drop the limit",
                     setting->file, controller);
}

/* The quota that the folders above allow in this one's period, or UINT64_MAX. */
static uint64_t inherited_quota(const char *folder)
{
    uint64_t own_period = control_number(folder, "cpu.cfs_period_us", NULL).value;

    for (;;) {
        folder = arena_printf("%s/..", folder);

        uint64_t period = control_number(folder, "cpu.cfs_period_us", NULL).value;
        optional_uint quota = control_number(folder, "cpu.cfs_quota_us", NULL);
        if (!period)
            return UINT64_MAX;
        if (quota.set)
            return quota.value * own_period / period;
    }
}

/* v1 refuses a quota above a parent's, where v2 lets the tighter one hold. Do as v2 does. */
static int write_refused(const struct cgroup *cgroup, struct setting setting)
{
    if (text_equal(setting.file, "cpu.cfs_quota_us") && *setting.value != '-') {
        uint64_t most = inherited_quota(cgroup_folder(cgroup, "cpu"));

        if (strtoull(setting.value, NULL, 10) > most)
            setting.value = arena_printf("%" PRIu64, most);
    }
    if (write_setting(cgroup, &setting) == 0)
        return 0;
    if (text_equal(setting.file, "memory.limit_in_bytes") && error_number() == EINVAL)
        return error_new("memory.limit cannot be above memory.swap: raise that too");
    return -1;
}

/* Some values bound each other: memory and swap, quota and burst, weight and idle. Whichever way
 * they move, a write that the old values refuse goes through after the rest. */
static int write_settings(const struct cgroup *cgroup, const struct settings *settings)
{
    LIST(const struct setting *) refused = {0};

    FOR_EACH(setting, settings->writes) {
        if (write_setting(cgroup, setting) == 0)
            continue;
        if (error_number() != EINVAL)
            return -1;
        LIST_APPEND(refused, setting);
    }
    FOR_EACH(setting, refused)
        if (write_refused(cgroup, **setting) < 0)
            return -1;
    return 0;
}

/* All or nothing, as far as the files hold one value that can be written back. */
static int replace_settings(const struct cgroup *cgroup, const struct settings *settings)
{
    struct settings before = {0};

    FOR_EACH(setting, settings->writes) {
        const char *folder = cgroup_folder(cgroup, setting_controller(setting->file));
        const char *value = folder ? control_read(folder, setting->file) : NULL;

        if (value && !strchr(value, '\n'))
            settings_add(&before, setting->file, "%s\n", value);
    }
    if (write_settings(cgroup, settings) == 0)
        return 0;

    struct error cause = error_save();
    write_settings(cgroup, &before);
    error_restore(&cause);
    return -1;
}

static void warn_of_lowered_quota(const struct cgroup *cgroup, const struct oci_cpu *cpu)
{
    if (cgroup->layout != CGROUP_V1 || cpu->quota.value <= 0 || cpu->quota_is_default)
        return;

    const char *folder = cgroup_folder(cgroup, "cpu");
    uint64_t held = folder ? control_number(folder, "cpu.cfs_quota_us", NULL).value : 0;
    if (held && held < (uint64_t)cpu->quota.value)
        log_warning("linux.resources.cpu.quota is lowered from %" PRId64 " to %" PRIu64
                    ", all that the parent cgroup has",
                    cpu->quota.value, held);
}

static int set_limits(const struct cgroup *cgroup, const struct oci_resources *resources,
                      typeof(write_settings) write)
{
    struct settings settings = {0};

    if ((cgroup->layout == CGROUP_V1 ? settings_v1 : settings_v2)(resources, &settings) < 0 ||
        write(cgroup, &settings) < 0)
        return error_wrap("linux.resources");
    warn_of_lowered_quota(cgroup, &resources->cpu);
    FOR_EACH(field, settings.ignored)
        log_warning("linux.resources.%s has no effect on this host's cgroups", *field);
    if (!cgroup->unit || !settings.writes.count)
        return 0;
    /* systemd hears only what the kernel took. It writes that back, rounded, so we go last. */
    return systemd_keep_limits(cgroup, &settings) < 0 ? -1 : write_settings(cgroup, &settings);
}

int cgroup_apply(const struct cgroup *cgroup, const struct oci_resources *resources)
{
    const char *memory = cgroup_folder(cgroup, "memory");

    /* Before Linux 5.11, a child of a v1 cgroup could be outside its parent's memory limit. */
    if (cgroup->layout == CGROUP_V1 && memory &&
        control_write(memory, "memory.use_hierarchy", "1") < 0)
        return -1;
    return set_limits(cgroup, resources, write_settings);
}

static optional_int current_limit(const char *folder, const char *file)
{
    optional_uint limit = control_number(folder, file, NULL);

    return (optional_int){limit.value > INT64_MAX ? -1 : (int64_t)limit.value, limit.set};
}

/* cpu.max is "QUOTA PERIOD". */
static optional_uint current_period(const char *folder)
{
    const char *period = strchr(control_read(folder, "cpu.max") ?: "", ' ');

    return (optional_uint){period ? strtoull(period, NULL, 10) : 0, period != NULL};
}

/* v2 takes a limit below the usage, and kills to meet it. */
static int check_memory_in_use(const char *folder, const struct oci_memory *memory)
{
    uint64_t used = control_number(folder, "memory.current", NULL).value;

    if (memory->check_before_update && memory->limit.value > 0 &&
        (uint64_t)memory->limit.value <= used)
        return error_new("rejecting memory limit %" PRId64 ": the container uses %" PRIu64,
                         memory->limit.value, used);
    return 0;
}

int cgroup_update(const struct cgroup *cgroup, const struct oci_resources *resources)
{
    struct oci_resources whole = *resources;

    if (cgroup->layout == CGROUP_V2) {
        const char *folder = cgroup->trees.items->path;

        if (check_memory_in_use(folder, &resources->memory) < 0)
            return -1;
        /* These are written in terms of another value, which stays as it is. */
        if (whole.cpu.quota.value && !whole.cpu.period.value)
            whole.cpu.period = current_period(folder);
        if (whole.cpu.period.value && !whole.cpu.quota.value)
            whole.cpu.quota = current_limit(folder, "cpu.max");
        if (whole.memory.swap.value > 0 && !whole.memory.limit.value)
            whole.memory.limit = current_limit(folder, "memory.max");
    }
    if (cgroup->layout == CGROUP_V2 || !cgroup->unit || cgroup_is_frozen(cgroup))
        return set_limits(cgroup, &whole, replace_settings);

    /* On v1, systemd answers any change by denying all devices and allowing each anew. */
    if (cgroup_freeze(cgroup, true) < 0)
        return -1;
    int result = set_limits(cgroup, &whole, replace_settings);
    return cgroup_freeze(cgroup, false) < 0 ? -1 : result;
}

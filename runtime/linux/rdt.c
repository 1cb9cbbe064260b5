#include "linux/rdt.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/mountinfo.h"
#include "base/safepath.h"
#include "base/text.h"

enum { FILE_LIMIT = 1 << 20 };

// clang-format off
#define THIS struct rdt
const struct schema rdt_schema = STRUCT(
    FIELD("group", group, &schema_string),
    FIELD("monitor", monitor, &schema_string),
    FIELD("owned", owned, &schema_bool));
#undef THIS
// clang-format on

static const char *read_text(const char *folder, const char *file)
{
    return text_trim(file_read(AT_FDCWD, arena_printf("%s/%s", folder, file), FILE_LIMIT, NULL)
                         ?: "");
}

/* In the order of the spec, where a later line for a resource wins. */
static string_list wanted_lines(const struct oci_intel_rdt *config)
{
    string_list cache = text_split(config->l3_cache_schema ?: "", "\n"), lines = {0};

    FOR_EACH(line, cache)
        if (!text_after(*line, "MB:") || text_empty(config->mem_bw_schema))
            LIST_APPEND(lines, *line);
    if (!text_empty(config->mem_bw_schema))
        LIST_APPEND(lines, config->mem_bw_schema);
    FOR_EACH(line, config->schemata)
        if (!text_empty(*line))
            LIST_APPEND(lines, *line);
    return lines;
}

/* "L3:0=7f0;1=01f" as L3:0 to 7f0 and L3:1 to 1f, since the kernel pads what it prints. */
static string_map allotments(string_list lines)
{
    string_map map = {0};

    FOR_EACH(line, lines) {
        string_list words = text_split(*line, " :;=");

        for (size_t at = 1; at + 1 < words.count; at += 2)
            LIST_APPEND(
                map, (struct pair){arena_printf("%s:%s", words.items[0], words.items[at]),
                                   arena_printf("%llx", strtoull(words.items[at + 1], NULL, 16))});
    }
    return map;
}

/* Other containers may be in a named group, so we never change one that exists. */
static int check_shared_group(const char *group, string_list lines)
{
    string_map wanted = allotments(lines);
    string_map present = allotments(text_split(read_text(group, "schemata"), "\n"));

    FOR_EACH(entry, wanted)
        if (!text_equal(string_map_get(wanted, entry->key), string_map_get(present, entry->key)))
            return error_new("%s already has another value for %s: match it, or choose another "
                             "closID",
                             group, entry->key);
    return 0;
}

static int check_group(const struct rdt *rdt, const struct oci_intel_rdt *config)
{
    bool exists = access(rdt->group, F_OK) == 0;
    string_list lines = wanted_lines(config);

    if (rdt->monitor && access(rdt->monitor, F_OK) == 0)
        return error_new("%s is taken: choose another container id", rdt->monitor);
    if (rdt->owned)
        return exists ? error_new("%s is taken: set closID to share it", rdt->group) : 0;
    if (!exists && !lines.count)
        return error_new("there is no group %s: make it, or give a schema", rdt->group);
    return exists ? check_shared_group(rdt->group, lines) : 0;
}

int rdt_plan_under(const char *mount, const struct oci_intel_rdt *config, const char *id,
                   struct rdt *rdt)
{
    struct rdt planned = {.owned = text_empty(config->clos_id)};
    const char *name = planned.owned ? id : config->clos_id;

    /* "/" is the default group, at the top. */
    if (text_equal(name, ".") || text_equal(name, "..") || (strchr(name, '/') && name[1]))
        return error_new("closID must be a plain name or \"/\"");
    if (!text_empty(config->mem_bw_schema) &&
        (!text_after(config->mem_bw_schema, "MB:") || strchr(config->mem_bw_schema, '\n')))
        return error_new("memBwSchema must be one line that starts with MB:");
    planned.group = path_clean(arena_printf("%s/%s", mount, name));
    if (config->enable_monitoring)
        planned.monitor = arena_printf("%s/mon_groups/%s", planned.group, id);
    if (check_group(&planned, config) < 0)
        return -1;
    *rdt = planned;
    return 0;
}

int rdt_plan(const struct oci_intel_rdt *config, const char *id, struct rdt *rdt)
{
    mountinfo_list mounts;

    *rdt = (struct rdt){0};
    if (!config)
        return 0;
    if (mountinfo_read(AT_FDCWD, "/proc/self/mountinfo", &mounts) < 0)
        return -1;
    FOR_EACH(mount, mounts)
        if (text_equal(mount->type, "resctrl"))
            return rdt_plan_under(mount->point, config, id, rdt) < 0 ? error_wrap("linux.intelRdt")
                                                                     : 0;
    return error_new("linux.intelRdt: resctrl is not mounted: mount it, or remove the section");
}

static int write_control(const char *folder, const char *file, const char *line)
{
    if (file_write(AT_FDCWD, arena_printf("%s/%s", folder, file), arena_printf("%s\n", line)) < 0)
        return error_wrap("linux.intelRdt");
    return 0;
}

int rdt_update(const struct rdt *rdt, const struct oci_intel_rdt *config)
{
    string_list lines = wanted_lines(config);

    if (lines.count && !rdt->group)
        return error_new("the container has no Intel RDT group: create it with linux.intelRdt");
    /* One at a time: in a single write, the kernel refuses a resource that comes twice. */
    FOR_EACH(line, lines)
        if (write_control(rdt->group, "schemata", *line) < 0)
            return -1;
    return 0;
}

static int make_group(const struct rdt *rdt, const struct oci_intel_rdt *config)
{
    if (mkdir(rdt->group, 0755) < 0)
        return errno == EEXIST && !rdt->owned ? 0
                                              : error_errno("linux.intelRdt: make %s", rdt->group);
    if (rdt_update(rdt, config) == 0)
        return 0;
    /* Left half set up, a named group would refuse the next container. */
    rmdir(rdt->group);
    return -1;
}

int rdt_create(const struct rdt *rdt, const struct oci_intel_rdt *config)
{
    if (rdt->group && make_group(rdt, config) < 0)
        return -1;
    if (rdt->monitor && mkdir(rdt->monitor, 0755) < 0)
        return error_errno("linux.intelRdt.enableMonitoring: make %s", rdt->monitor);
    return 0;
}

int rdt_join(const struct rdt *rdt)
{
    /* A monitoring group takes only members of the group above it. */
    if (rdt->group && write_control(rdt->group, "tasks", "0") < 0)
        return -1;
    return rdt->monitor ? write_control(rdt->monitor, "tasks", "0") : 0;
}

int rdt_destroy(const struct rdt *rdt)
{
    if (rdt->monitor && rmdir(rdt->monitor) < 0 && errno != ENOENT)
        return error_errno("remove %s", rdt->monitor);
    if (rdt->owned && rmdir(rdt->group) < 0 && errno != ENOENT)
        return error_errno("remove %s", rdt->group);
    return 0;
}

/* One object for each cache domain, with those of the counters that the processor has. */
static void add_counters(struct json *stats, const char *key, const char *folder, const char *names)
{
    struct json *domains = json_new(JSON_ARRAY);
    string_list counters = text_split(names, " "), entries = {0};

    if (dir_list(AT_FDCWD, folder, &entries) < 0)
        return;
    FOR_EACH(entry, entries) {
        struct json *domain = json_new(JSON_OBJECT);
        uint64_t value;

        FOR_EACH(name, counters)
            if (text_to_uint(read_text(folder, arena_printf("%s/%s", *entry, *name)), UINT64_MAX,
                             &value) == 0)
                json_set(domain, *name, json_uint(value));
        if (domain->children.count)
            json_append(domains, domain);
    }
    if (domains->children.count)
        json_set(stats, key, domains);
}

struct json *rdt_stats(const struct rdt *rdt)
{
    struct json *stats = json_new(JSON_OBJECT), *schemata = json_new(JSON_ARRAY);

    if (!rdt->group)
        return stats;

    string_list lines = text_split(read_text(rdt->group, "schemata"), "\n");
    FOR_EACH(line, lines) {
        const char *text = json_append(schemata, json_string(text_trim(*line)))->text;

        if (text_after(text, "L3:"))
            json_set(stats, "l3_cache_schema", json_string(text));
        if (text_after(text, "MB:"))
            json_set(stats, "mem_bw_schema", json_string(text));
    }
    json_set(stats, "schemata", schemata);

    const char *data = arena_printf("%s/mon_data", rdt->monitor ?: rdt->group);
    add_counters(stats, "mbm_stats", data, "mbm_total_bytes mbm_local_bytes");
    add_counters(stats, "cmt_stats", data, "llc_occupancy");
    return stats;
}

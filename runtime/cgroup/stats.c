#include "cgroup/stats.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "cgroup/counters.h"

word_table counters_table(const char *folder, const char *file)
{
    string_list lines = text_split((folder ? control_read(folder, file) : NULL) ?: "", "\n");
    word_table table = {0};

    FOR_EACH(line, lines) {
        string_list words = text_split(*line, " ");

        if (words.count)
            LIST_APPEND(table, words);
    }
    return table;
}

uint64_t counters_number(const char *folder, const char *file, const char *key)
{
    return control_number(folder, file, key).value;
}

void counters_set(struct json *object, const char *key, uint64_t number)
{
    if (number)
        json_set(object, key, json_uint(number));
}

void counters_set_filled(struct json *object, const char *key, struct json *value)
{
    if (value->children.count)
        json_set(object, key, value);
}

struct json *counters_memory(struct memory_counters counters)
{
    struct json *entry = json_new(JSON_OBJECT);

    json_set(entry, "limit", json_uint(counters.limit));
    counters_set(entry, "usage", counters.usage);
    counters_set(entry, "max", counters.max);
    json_set(entry, "failcnt", json_uint(counters.failures));
    return entry;
}

struct json *counters_object(const char *folder, const char *file)
{
    struct json *object = json_new(JSON_OBJECT);
    word_table table = counters_table(folder, file);

    FOR_EACH(line, table)
        if (line->count == 2)
            json_set(object, line->items[0], json_uint(strtoull(line->items[1], NULL, 10)));
    return object;
}

struct json *counters_device(const char *device, const char *operation, const char *number)
{
    struct json *entry = json_new(JSON_OBJECT);
    char *colon;

    counters_set(entry, "major", strtoull(device, &colon, 10));
    counters_set(entry, "minor", *colon ? strtoull(colon + 1, NULL, 10) : 0);
    if (operation)
        json_set(entry, "op", json_string(operation));
    counters_set(entry, "value", strtoull(number, NULL, 10));
    return entry;
}

string_list counters_page_sizes(const char *folder, const char *suffix)
{
    string_list files = {0}, sizes = {0};

    if (!folder || dir_list(AT_FDCWD, folder, &files) < 0)
        return sizes;
    FOR_EACH(file, files) {
        string_list parts = text_split(*file, ".");

        if (parts.count == 3 && text_equal(parts.items[0], "hugetlb") &&
            text_equal(parts.items[2], suffix))
            LIST_APPEND(sizes, parts.items[1]);
    }
    return sizes;
}

static const char *cpuset_text(const char *folder, const char *name)
{
    return (folder ? control_read(folder, arena_printf("cpuset.%s", name)) : NULL) ?: "";
}

static void add_cpuset(const char *folder, struct json *cpuset)
{
    static const char *const lists[] = {"cpus", "mems"};
    static const char *const flags[] = {
        "cpu_exclusive",   "mem_hardwall",       "mem_exclusive",
        "memory_migrate",  "memory_spread_page", "memory_spread_slab",
        "memory_pressure", "sched_load_balance", "sched_relax_domain_level"};

    FOR_EACH_IN_ARRAY(name, lists) {
        number_list numbers = control_expand(cpuset_text(folder, *name));
        struct json *array = json_new(JSON_ARRAY);

        FOR_EACH(number, numbers)
            json_append(array, json_uint(*number));
        counters_set_filled(cpuset, *name, array);
    }
    FOR_EACH_IN_ARRAY(name, flags)
        json_set(cpuset, *name, json_int(strtol(cpuset_text(folder, *name), NULL, 10)));
}

struct json *cgroup_stats(const struct cgroup *cgroup)
{
    static const char *const parts[] = {"cpu", "cpuset", "memory", "pids", "blkio", "hugetlb"};
    const char *pids = cgroup_folder(cgroup, "pids");
    uint64_t pids_limit = counters_number(pids, "pids.max", NULL);
    struct json *stats = json_new(JSON_OBJECT);

    FOR_EACH_IN_ARRAY(part, parts)
        json_set(stats, *part, json_new(JSON_OBJECT));
    add_cpuset(cgroup_folder(cgroup, "cpuset"), json_get(stats, "cpuset"));
    counters_set(json_get(stats, "pids"), "current", counters_number(pids, "pids.current", NULL));
    counters_set(json_get(stats, "pids"), "limit", pids_limit == UINT64_MAX ? 0 : pids_limit);
    if (cgroup->layout == CGROUP_V2)
        stats_v2(cgroup->trees.items->path, stats);
    else
        stats_v1(cgroup, stats);
    return stats;
}

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"
#include "cgroup/counters.h"

static struct json *number_of(const char *text)
{
    return json_uint(strtoull(text, NULL, 10));
}

/* After a heading, each line is a processor with its user and kernel time. */
static void add_processors(const char *folder, struct json *usage)
{
    struct json *totals = json_new(JSON_ARRAY), *kernel = json_new(JSON_ARRAY);
    struct json *user = json_new(JSON_ARRAY);
    word_table all = counters_table(folder, "cpuacct.usage_all");
    word_table sums = counters_table(folder, "cpuacct.usage_percpu");

    FOR_EACH(line, sums)
        FOR_EACH(word, *line)
            json_append(totals, number_of(*word));
    FOR_EACH(line, all) {
        if (line == all.items || line->count < 3)
            continue;
        json_append(user, number_of(line->items[1]));
        json_append(kernel, number_of(line->items[2]));
    }
    counters_set_filled(usage, "percpu", totals);
    counters_set_filled(usage, "percpu_kernel", kernel);
    counters_set_filled(usage, "percpu_user", user);
}

static void add_cpu(const struct cgroup *cgroup, struct json *cpu)
{
    const char *account = cgroup_folder(cgroup, "cpuacct"), *limits = cgroup_folder(cgroup, "cpu");
    struct json *usage = json_set(cpu, "usage", json_new(JSON_OBJECT));
    struct json *throttling = json_new(JSON_OBJECT);
    uint64_t tick = SECOND / sysconf(_SC_CLK_TCK);

    counters_set(usage, "total", counters_number(account, "cpuacct.usage", NULL));
    add_processors(account, usage);
    json_set(usage, "kernel", json_uint(counters_number(account, "cpuacct.stat", "system") * tick));
    json_set(usage, "user", json_uint(counters_number(account, "cpuacct.stat", "user") * tick));
    counters_set(throttling, "periods", counters_number(limits, "cpu.stat", "nr_periods"));
    counters_set(throttling, "throttledPeriods",
                 counters_number(limits, "cpu.stat", "nr_throttled"));
    counters_set(throttling, "throttledTime",
                 counters_number(limits, "cpu.stat", "throttled_time"));
    counters_set_filled(cpu, "throttling", throttling);
}

static struct json *memory_entry(const char *folder, const char *prefix)
{
    return counters_memory((struct memory_counters){
        .limit = counters_number(folder, arena_printf("%s.limit_in_bytes", prefix), NULL),
        .usage = counters_number(folder, arena_printf("%s.usage_in_bytes", prefix), NULL),
        .max = counters_number(folder, arena_printf("%s.max_usage_in_bytes", prefix), NULL),
        .failures = counters_number(folder, arena_printf("%s.failcnt", prefix), NULL)});
}

static void add_memory(const char *folder, struct json *memory)
{
    counters_set(memory, "cache", counters_number(folder, "memory.stat", "cache"));
    json_set(memory, "usage", memory_entry(folder, "memory"));
    json_set(memory, "swap", memory_entry(folder, "memory.memsw"));
    json_set(memory, "kernel", memory_entry(folder, "memory.kmem"));
    json_set(memory, "kernelTCP", memory_entry(folder, "memory.kmem.tcp"));
    counters_set_filled(memory, "raw", counters_object(folder, "memory.stat"));
}

/* Lines are "8:0 Read 5" or "8:0 5", and a last one gives the total. */
static struct json *device_entries(const char *folder, const char *file)
{
    struct json *entries = json_new(JSON_ARRAY);
    word_table table = counters_table(folder, file);

    FOR_EACH(line, table)
        if (line->count > 1 && strchr(line->items[0], ':'))
            json_append(entries,
                        counters_device(line->items[0], line->count > 2 ? line->items[1] : NULL,
                                        line->items[line->count - 1]));
    return entries;
}

static void add_block_io(const char *folder, struct json *block_io)
{
    static const struct pair members[] = {
        {"ioServiceBytesRecursive", "io_service_bytes"},
        {"ioServicedRecursive", "io_serviced"},
        {"ioQueueRecursive", "io_queued"},
        {"ioServiceTimeRecursive", "io_service_time"},
        {"ioWaitTimeRecursive", "io_wait_time"},
        {"ioMergedRecursive", "io_merged"},
        {"ioTimeRecursive", "time"},
        {"sectorsRecursive", "sectors"},
    };

    FOR_EACH_IN_ARRAY(member, members) {
        struct json *entries =
            device_entries(folder, arena_printf("blkio.bfq.%s_recursive", member->value));

        if (!entries->children.count)
            entries =
                device_entries(folder, arena_printf("blkio.throttle.%s_recursive", member->value));
        counters_set_filled(block_io, member->key, entries);
    }
}

static void add_huge_pages(const char *folder, struct json *hugetlb)
{
    string_list sizes = counters_page_sizes(folder, "failcnt");

    FOR_EACH(size, sizes) {
        const struct json *all = memory_entry(folder, arena_printf("hugetlb.%s", *size));
        struct json *entry = json_set(hugetlb, *size, json_new(JSON_OBJECT));

        FOR_EACH(member, all->children)
            if (!text_equal((*member)->key, "limit"))
                json_set(entry, (*member)->key, *member);
    }
}

void stats_v1(const struct cgroup *cgroup, struct json *stats)
{
    add_cpu(cgroup, json_get(stats, "cpu"));
    add_memory(cgroup_folder(cgroup, "memory"), json_get(stats, "memory"));
    add_block_io(cgroup_folder(cgroup, "blkio"), json_get(stats, "blkio"));
    add_huge_pages(cgroup_folder(cgroup, "hugetlb"), json_get(stats, "hugetlb"));
}

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "cgroup/counters.h"

/* Lines are "some avg10=0.00 avg60=0.00 avg300=0.00 total=0". */
static void add_pressure(const char *folder, const char *file, struct json *part)
{
    struct json *pressure = json_new(JSON_OBJECT);
    word_table table = counters_table(folder, file);

    FOR_EACH(line, table) {
        struct json *figures = json_set(pressure, line->items[0], json_new(JSON_OBJECT));

        FOR_EACH(word, *line) {
            string_list sides = text_split(*word, "=");

            if (sides.count == 2)
                json_set(figures, sides.items[0],
                         json_real(strtod(sides.items[1], NULL), strchr(*word, '.') ? 2 : 0));
        }
    }
    counters_set_filled(part, "psi", pressure);
}

static uint64_t cpu_nanoseconds(const char *folder, const char *key)
{
    return counters_number(folder, "cpu.stat", key) * 1000;
}

static void add_cpu(const char *folder, struct json *cpu)
{
    struct json *usage = json_set(cpu, "usage", json_new(JSON_OBJECT));
    struct json *throttling = json_new(JSON_OBJECT);

    counters_set(usage, "total", cpu_nanoseconds(folder, "usage_usec"));
    json_set(usage, "kernel", json_uint(cpu_nanoseconds(folder, "system_usec")));
    json_set(usage, "user", json_uint(cpu_nanoseconds(folder, "user_usec")));
    counters_set(throttling, "periods", counters_number(folder, "cpu.stat", "nr_periods"));
    counters_set(throttling, "throttledPeriods",
                 counters_number(folder, "cpu.stat", "nr_throttled"));
    counters_set(throttling, "throttledTime", cpu_nanoseconds(folder, "throttled_usec"));
    counters_set_filled(cpu, "throttling", throttling);
    add_pressure(folder, "cpu.pressure", cpu);
}

static void add_memory(const char *folder, struct json *memory)
{
    struct memory_counters plain = {.limit = counters_number(folder, "memory.max", NULL),
                                    .usage = counters_number(folder, "memory.current", NULL),
                                    .max = counters_number(folder, "memory.peak", NULL),
                                    .failures = counters_number(folder, "memory.events", "max")};
    /* As on v1, swap counts memory too. */
    struct memory_counters both = {.usage = plain.usage +
                                            counters_number(folder, "memory.swap.current", NULL)};

    if (__builtin_add_overflow(plain.limit, counters_number(folder, "memory.swap.max", NULL),
                               &both.limit))
        both.limit = UINT64_MAX;
    counters_set(memory, "cache", counters_number(folder, "memory.stat", "file"));
    json_set(memory, "usage", counters_memory(plain));
    json_set(memory, "swap", counters_memory(both));
    counters_set_filled(memory, "raw", counters_object(folder, "memory.stat"));
    add_pressure(folder, "memory.pressure", memory);
}

/* Lines are "8:0 rbytes=1 wbytes=2 rios=3 wios=4". */
static struct json *device_entries(const char *folder, const char *unit)
{
    struct json *entries = json_new(JSON_ARRAY);
    word_table table = counters_table(folder, "io.stat");

    FOR_EACH(line, table) {
        FOR_EACH(word, *line) {
            const char *number = text_after(*word + 1, unit);

            if (number && strchr("rw", **word))
                json_append(entries, counters_device(line->items[0],
                                                     **word == 'r' ? "Read" : "Write", number));
        }
    }
    return entries;
}

static void add_huge_pages(const char *folder, struct json *hugetlb)
{
    string_list sizes = counters_page_sizes(folder, "current");

    FOR_EACH(size, sizes) {
        struct json *entry = json_set(hugetlb, *size, json_new(JSON_OBJECT));
        const char *events = arena_printf("hugetlb.%s.events", *size);

        counters_set(entry, "usage",
                     counters_number(folder, arena_printf("hugetlb.%s.current", *size), NULL));
        json_set(entry, "failcnt", json_uint(counters_number(folder, events, "max")));
    }
}

void stats_v2(const char *folder, struct json *stats)
{
    struct json *block_io = json_get(stats, "blkio");

    add_cpu(folder, json_get(stats, "cpu"));
    add_memory(folder, json_get(stats, "memory"));
    counters_set_filled(block_io, "ioServiceBytesRecursive", device_entries(folder, "bytes="));
    counters_set_filled(block_io, "ioServicedRecursive", device_entries(folder, "ios="));
    add_pressure(folder, "io.pressure", block_io);
    add_huge_pages(folder, json_get(stats, "hugetlb"));
}

#include <ctype.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "container/lifecycle.h"
#include "files/persist/persist.h"
#include "policy/units.h"

enum option {
    BLKIO_WEIGHT,
    PERIOD,
    QUOTA,
    BURST,
    SHARES,
    RT_PERIOD,
    RT_RUNTIME,
    IDLE,
    PIDS,
    MEMORY,
    RESERVATION,
    SWAP,
    KERNEL,
    KERNEL_TCP,
    CPUS,
    MEMS,
    OPTION_COUNT
};

static const char *values[OPTION_COUNT], *resources_file;
static struct oci_intel_rdt rdt;
static string_list settings;

/* The options come first, at their own index. */
// clang-format off
#define OPTION(index, name, value, text_of_help) \
    [index] = {name, .text = &values[index], .value_name = (value), .help = (text_of_help)}
static const struct flag flags[] = {
    OPTION(BLKIO_WEIGHT, "blkio-weight", "N", "weight for disk time, from 10 to 1000"),
    OPTION(PERIOD, "cpu-period", "USEC", "the period of the CPU quota"),
    OPTION(QUOTA, "cpu-quota", "USEC", "CPU time in each period, or -1 for no limit"),
    OPTION(BURST, "cpu-burst", "USEC", "unused quota that may be saved up"),
    OPTION(SHARES, "cpu-share", "N", "weight for CPU time"),
    OPTION(RT_PERIOD, "cpu-rt-period", "USEC", "the period of the realtime quota"),
    OPTION(RT_RUNTIME, "cpu-rt-runtime", "USEC", "realtime CPU time in each period"),
    OPTION(IDLE, "cpu-idle", "0|1", "run only when the processor is otherwise idle"),
    OPTION(PIDS, "pids-limit", "N", "processes and threads, or -1 for no limit"),
    OPTION(MEMORY, "memory", "SIZE", "memory, or -1 for no limit"),
    OPTION(RESERVATION, "memory-reservation", "SIZE", "memory that is reclaimed last"),
    OPTION(SWAP, "memory-swap", "SIZE", "memory and swap together, or -1 for no limit"),
    OPTION(KERNEL, "kernel-memory", "SIZE", "has no effect: the kernel has dropped it"),
    OPTION(KERNEL_TCP, "kernel-memory-tcp", "SIZE", "memory for TCP buffers, on cgroup v1"),
    OPTION(CPUS, "cpuset-cpus", "LIST", "processors to run on, such as 0-3,8"),
    OPTION(MEMS, "cpuset-mems", "LIST", "memory nodes to use"),
    {"l3-cache-schema", .text = &rdt.l3_cache_schema, .value_name = "SCHEMA", .help = "Intel RDT's line for the L3 cache"},
    {"mem-bw-schema", .text = &rdt.mem_bw_schema, .value_name = "SCHEMA", .help = "Intel RDT's line for memory bandwidth"},
    {"resources", 'r', .text = &resources_file, .value_name = "FILE", .help = "read linux.resources as JSON instead; - is standard input"},
    {"set", .list = &settings, .value_name = "KEY=VALUE", .help = "change allow, allow-private, timeout or idle-timeout, within the ceilings"},
    {0},
};

/* Where each goes in linux.resources, whose schema then checks it. */
static const struct pair fields[OPTION_COUNT] = {
    [BLKIO_WEIGHT] = {"blockIO", "weight"},  [PERIOD] = {"cpu", "period"},
    [QUOTA] = {"cpu", "quota"},              [BURST] = {"cpu", "burst"},
    [SHARES] = {"cpu", "shares"},            [RT_PERIOD] = {"cpu", "realtimePeriod"},
    [RT_RUNTIME] = {"cpu", "realtimeRuntime"}, [IDLE] = {"cpu", "idle"},
    [PIDS] = {"pids", "limit"},              [MEMORY] = {"memory", "limit"},
    [RESERVATION] = {"memory", "reservation"}, [SWAP] = {"memory", "swap"},
    [KERNEL] = {"memory", "kernel"},         [KERNEL_TCP] = {"memory", "kernelTCP"},
    [CPUS] = {"cpu", "cpus"},                [MEMS] = {"cpu", "mems"},
};
// clang-format on

static struct json *parse_value(const struct flag *flag)
{
    char *text = text_trim(*flag->text);
    int64_t number;
    uint64_t bytes;

    if (text_equal(flag->value_name, "LIST"))
        return json_string(text);
    if (!text_equal(flag->value_name, "SIZE") || text_equal(text, "-1"))
        return text_to_int(text, INT64_MIN, INT64_MAX, &number) < 0 ? NULL : json_int(number);
    for (char *letter = text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (size_parse(text, &bytes))
        return json_uint(bytes);
    error_new("\"%s\" is not a size such as 512m, or -1", *flag->text);
    return NULL;
}

static int read_flags(struct oci_resources *resources)
{
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        if (text_empty(values[i]))
            continue;

        struct json *document = json_new(JSON_OBJECT), *value = parse_value(&flags[i]);
        if (value)
            json_set(json_set(document, fields[i].key, json_new(JSON_OBJECT)), fields[i].value,
                     value);
        if (!value || schema_decode(&oci_resources_schema, document, resources) < 0)
            return error_wrap("--%s", flags[i].name);
    }
    return 0;
}

static int read_file(struct oci_resources *resources)
{
    size_t size;
    const char *text = text_equal(resources_file, "-")
                           ? file_read_fd(STDIN_FILENO, JSON_SIZE_LIMIT, &size)
                           : file_read(AT_FDCWD, resources_file, JSON_SIZE_LIMIT, &size);
    const struct json *document = text ? json_parse(text, size, false) : NULL;

    if (!document || schema_decode(&oci_resources_schema, document, resources) < 0 ||
        oci_resources_validate(resources) < 0)
        return error_wrap("--resources %s", resources_file);
    return 0;
}

static bool changes_resources(void)
{
    FOR_EACH_IN_ARRAY(flag, flags)
        if (flag->text && *flag->text)
            return true;
    return !settings.count;
}

static int run(const struct runtime *runtime, string_list arguments)
{
    struct oci_resources resources = {0};
    struct container container;

    if ((text_empty(resources_file) ? read_flags : read_file)(&resources) < 0 ||
        (settings.count && persist_update(runtime, arguments.items[0], settings) < 0))
        return -1;
    if (!changes_resources())
        return 0;
    if (container_open(runtime, arguments.items[0], LOCK_EXCLUSIVE, &container) < 0)
        return -1;
    return container_update(&container, &resources, &rdt);
}

const struct command command_update = {
    .name = "update",
    .usage = "ID",
    .summary = "change a container's resource limits, network or deadline",
    .flags = flags,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};

/* At every reload systemd writes a unit's limits anew, so it has to know ours. */
#include "cgroup/property.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "cgroup/tree.h"

#define MICROSECONDS UINT64_C(1000000)
enum { PERCENT_OF_SECOND = 10000 };

static const struct pair plain_limits[] = {
    {"memory.max", "MemoryMax"},          {"memory.high", "MemoryHigh"},
    {"memory.low", "MemoryLow"},          {"memory.min", "MemoryMin"},
    {"memory.swap.max", "MemorySwapMax"}, {"memory.limit_in_bytes", "MemoryLimit"},
    {"cpu.shares", "CPUShares"},          {"blkio.weight", "BlockIOWeight"},
};

struct property property_number(const char *name, const char *type, uint64_t number)
{
    return (struct property){.name = name, .type = type, .number = number};
}

struct property property_string(const char *name, const char *type, const char *text)
{
    struct property property = {.name = name, .type = type};

    LIST_APPEND(property.strings, text);
    return property;
}

static uint64_t limit_of(const char *text)
{
    return text_after(text, "max") || *text == '-' ? UINT64_MAX : strtoull(text, NULL, 10);
}

static void add_number(property_list *properties, const char *name, uint64_t number)
{
    LIST_APPEND(*properties, property_number(name, "t", number));
}

/* systemd saves a quota in whole percent, so round up: never below what was asked. */
static void add_quota(property_list *properties, uint64_t quota, uint64_t period)
{
    if (!period)
        return;
    if (quota != UINT64_MAX)
        quota =
            (quota * (MICROSECONDS / PERCENT_OF_SECOND) + period - 1) / period * PERCENT_OF_SECOND;
    add_number(properties, "CPUQuotaPerSecUSec", quota);
    add_number(properties, "CPUQuotaPeriodUSec", period);
}

/* From a list such as 0-3,8 to a bit mask. */
static void add_mask(property_list *properties, const char *name, const char *text)
{
    struct property mask = {.name = name, .type = "ay"};
    number_list bits = control_expand(text);

    FOR_EACH(bit, bits) {
        while (mask.bytes.count <= *bit / 8)
            LIST_APPEND(mask.bytes, 0);
        mask.bytes.items[*bit / 8] |= 1U << *bit % 8;
    }
    LIST_APPEND(*properties, mask);
}

static void add_cpu(property_list *properties, string_map files)
{
    const char *max = string_map_get(files, "cpu.max");
    const char *quota = string_map_get(files, "cpu.cfs_quota_us");
    const char *period = string_map_get(files, "cpu.cfs_period_us");
    const char *weight = string_map_get(files, "cpu.weight");
    const char *cpus = string_map_get(files, "cpuset.cpus");
    const char *nodes = string_map_get(files, "cpuset.mems");

    if (max && strchr(max, ' '))
        add_quota(properties, limit_of(max), limit_of(strchr(max, ' ') + 1));
    if (quota && period)
        add_quota(properties, limit_of(quota), limit_of(period));
    /* To systemd, a weight of 0 means idle. */
    if (text_equal(string_map_get(files, "cpu.idle"), "1"))
        add_number(properties, "CPUWeight", 0);
    else if (weight)
        add_number(properties, "CPUWeight", limit_of(weight));
    if (cpus)
        add_mask(properties, "AllowedCPUs", cpus);
    if (nodes)
        add_mask(properties, "AllowedMemoryNodes", nodes);
}

/* systemd takes the kernel's scale of 1 to 10000, and maps what is above 100 onto BFQ's 1000. */
static void add_io_weight(property_list *properties, string_map files)
{
    const char *bfq = text_after(string_map_get(files, "io.bfq.weight") ?: "", "default ");
    const char *plain = text_after(string_map_get(files, "io.weight") ?: "", "default ");

    if (bfq)
        add_number(properties, "IOWeight",
                   limit_of(bfq) <= 100 ? limit_of(bfq) : 100 + (limit_of(bfq) - 100) * 11);
    else if (plain)
        add_number(properties, "IOWeight", limit_of(plain));
}

property_list properties_from_limits(string_map files)
{
    const char *pids = string_map_get(files, "pids.max");
    property_list properties = {0};

    FOR_EACH_IN_ARRAY(limit, plain_limits)
        if (string_map_get(files, limit->key))
            add_number(&properties, limit->value, limit_of(string_map_get(files, limit->key)));
    /* systemd refuses 0. With a process inside, 1 allows no fork either. */
    if (pids)
        add_number(&properties, "TasksMax", limit_of(pids) ?: 1);
    add_cpu(&properties, files);
    add_io_weight(&properties, files);
    return properties;
}

static const char *device_name(const struct device_range *range)
{
    const char *type = range->type == 'b' ? "block" : "char";

    if (range->major == DEVICE_ANY)
        return arena_printf("%s-*", type);
    if (range->minor == DEVICE_ANY)
        return arena_printf("%s-%" PRId64, type, range->major);
    return arena_printf("/dev/%s/%" PRId64 ":%" PRId64, type, range->major, range->minor);
}

property_list properties_from_devices(const struct device_policy *policy, uint32_t layout)
{
    struct property allowed = {.name = "DeviceAllow", .type = "a(ss)"};
    property_list properties = {0};
    /* systemd has no list of denials, and no "any major, this minor". On v2 our own filter stays
     * attached and narrows what systemd allows. On v1 a reload must err on the closed side. */
    bool narrowed = layout == CGROUP_V2;
    bool open = policy->allow && (narrowed || !policy->exceptions.count);

    LIST_APPEND(properties, property_string("DevicePolicy", "s",
                                            open            ? "auto"
                                            : policy->allow ? "closed"
                                                            : "strict"));
    /* An empty list clears what was there. */
    LIST_APPEND(properties, allowed);
    FOR_EACH(range, policy->exceptions) {
        if (policy->allow || (!narrowed && range->major == DEVICE_ANY && range->minor >= 0))
            continue;
        LIST_APPEND(allowed.strings, device_name(range));
        LIST_APPEND(allowed.strings, device_access_text(range->access));
    }
    LIST_APPEND(properties, allowed);
    return properties;
}

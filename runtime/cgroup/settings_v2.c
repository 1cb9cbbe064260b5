/* The spec's resources are v1's. These are the conversions that engines expect of runc. */
#include <inttypes.h>
#include <math.h>

#include "base/arena.h"
#include "base/library.h"
#include "base/text.h"
#include "cgroup/settings.h"

enum { SHARES_MIN = 2, SHARES_MAX = 262144, WEIGHT_MAX = 10000 };
enum { BLOCK_WEIGHT_MIN = 10, BLOCK_WEIGHT_MAX = 1000 };

static LAZY(log2);
static LAZY(pow);
static LAZY(ceil);

/* The curve through both ends and both defaults: 2 is 1, 1024 is 100 and 262144 is 10000. */
static int add_cpu_weight(uint64_t shares, struct settings *settings)
{
    static const struct library_symbol symbols[] = {LAZY_SYMBOL(log2), LAZY_SYMBOL(pow),
                                                    LAZY_SYMBOL(ceil)};
    int weight = shares <= SHARES_MIN ? 1 : WEIGHT_MAX;

    if (shares > SHARES_MIN && shares < SHARES_MAX) {
        if (library_load("libm.so.6", "libc6", symbols, ARRAY_SIZE(symbols)) < 0)
            return -1;
        double bits = lazy_log2((double)shares);
        weight = (int)lazy_ceil(lazy_pow(10, (bits * bits + 125 * bits - 126) / 612));
    }
    settings_add(settings, "cpu.weight", "%d", weight);
    return 0;
}

static int add_cpu(const struct oci_cpu *cpu, struct settings *settings)
{
    const char *quota = settings_limit(cpu->quota.value ?: -1);

    if (cpu->shares.value && add_cpu_weight(cpu->shares.value, settings) < 0)
        return -1;
    if (cpu->period.value)
        settings_add(settings, "cpu.max", "%s %" PRIu64, quota, cpu->period.value);
    else if (cpu->quota.value)
        settings_add(settings, "cpu.max", "%s", quota);
    if (cpu->burst.set)
        settings_add(settings, "cpu.max.burst", "%" PRIu64, cpu->burst.value)->optional =
            !cpu->burst.value;
    return 0;
}

/* The spec's swap is memory and swap together; v2 counts swap alone. */
static int add_memory(const struct oci_memory *memory, struct settings *settings)
{
    int64_t limit = memory->limit.value, swap = memory->swap.value ?: limit == -1 ? -1 : 0;

    if (swap > 0 && !limit)
        return error_new("memory.swap needs memory.limit");
    if (swap) {
        int64_t alone = swap > 0 && limit > 0 ? swap - limit : swap;

        settings_add(settings, "memory.swap.max", "%s", settings_limit(alone))->optional =
            alone <= 0;
    }
    if (limit)
        settings_add(settings, "memory.max", "%s", settings_limit(limit));
    if (memory->reservation.value)
        settings_add(settings, "memory.low", "%s", settings_limit(memory->reservation.value));
    return 0;
}

static int add_io_weight(struct settings *settings, const char *device, uint64_t weight)
{
    if (!weight)
        return 0;
    if (weight < BLOCK_WEIGHT_MIN || weight > BLOCK_WEIGHT_MAX)
        return error_new("blockIO: a weight must be from %d to %d", BLOCK_WEIGHT_MIN,
                         BLOCK_WEIGHT_MAX);

    uint64_t scaled =
        1 + (weight - BLOCK_WEIGHT_MIN) * (WEIGHT_MAX - 1) / (BLOCK_WEIGHT_MAX - BLOCK_WEIGHT_MIN);
    struct setting *write = settings_add(settings, "io.bfq.weight", "%s%" PRIu64, device, weight);
    write->other_file = "io.weight";
    write->other_value = arena_printf("%s%" PRIu64, device, scaled);
    return 0;
}

static void add_throttles(struct settings *settings, const char *key, oci_throttle_list devices)
{
    FOR_EACH(device, devices)
        settings_add(settings, "io.max", "%" PRId64 ":%" PRId64 " %s=%s", device->major,
                     device->minor, key,
                     device->rate ? arena_printf("%" PRIu64, device->rate) : "max");
}

static int add_block_io(const struct oci_block_io *io, struct settings *settings)
{
    if (add_io_weight(settings, "", io->weight.value) < 0)
        return -1;
    FOR_EACH(device, io->weight_devices) {
        const char *number = arena_printf("%" PRId64 ":%" PRId64 " ", device->major, device->minor);

        if (add_io_weight(settings, number, device->weight.value) < 0)
            return -1;
    }
    add_throttles(settings, "rbps", io->read_bps);
    add_throttles(settings, "wbps", io->write_bps);
    add_throttles(settings, "riops", io->read_iops);
    add_throttles(settings, "wiops", io->write_iops);
    return 0;
}

static void note_v1_only(const struct oci_resources *resources, struct settings *settings)
{
    const struct oci_memory *memory = &resources->memory;
    const struct {
        const char *field;
        bool present;
    } fields[] = {
        {"memory.kernel", memory->kernel.value > 0},
        {"memory.kernelTCP", memory->kernel_tcp.value > 0},
        {"memory.swappiness", memory->swappiness.set && memory->swappiness.value != UINT64_MAX},
        {"memory.disableOOMKiller", memory->disable_oom_killer.value},
        {"memory.useHierarchy", memory->use_hierarchy.set && !memory->use_hierarchy.value},
        {"cpu.realtimeRuntime", resources->cpu.realtime_runtime.value != 0},
        {"cpu.realtimePeriod", resources->cpu.realtime_period.value != 0},
        {"blockIO.leafWeight", resources->block_io.leaf_weight.value != 0},
        {"network", resources->network.class_id.value || resources->network.priorities.count},
    };

    FOR_EACH_IN_ARRAY(field, fields)
        if (field->present)
            LIST_APPEND(settings->ignored, field->field);
}

int settings_v2(const struct oci_resources *resources, struct settings *settings)
{
    if (add_memory(&resources->memory, settings) < 0 || add_cpu(&resources->cpu, settings) < 0 ||
        add_block_io(&resources->block_io, settings) < 0 ||
        settings_common(resources, settings) < 0)
        return -1;
    FOR_EACH(pages, resources->hugepage_limits) {
        settings_add(settings, arena_printf("hugetlb.%s.max", pages->page_size), "%" PRIu64,
                     pages->limit);
        settings_add(settings, arena_printf("hugetlb.%s.rsvd.max", pages->page_size), "%" PRIu64,
                     pages->limit)
            ->optional = true;
    }
    /* Last, so that it wins. The kernel takes one line in a write. */
    FOR_EACH(file, resources->unified) {
        string_list lines = text_split(file->value, "\n");

        if (!lines.count)
            settings_add(settings, file->key, "\n");
        FOR_EACH(line, lines)
            settings_add(settings, file->key, "%s", *line);
    }
    note_v1_only(resources, settings);
    return 0;
}

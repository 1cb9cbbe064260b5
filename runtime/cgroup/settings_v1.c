#include <inttypes.h>

#include "base/arena.h"
#include "cgroup/settings.h"

enum { SHARES_MIN = 2, SHARES_MAX = 262144, SWAPPINESS_MAX = 100 };

static void add_signed(struct settings *settings, const char *file, optional_int number)
{
    if (number.value)
        settings_add(settings, file, "%" PRId64, number.value);
}

static void add_unsigned(struct settings *settings, const char *file, optional_uint number)
{
    if (number.value)
        settings_add(settings, file, "%" PRIu64, number.value);
}

static void add_swap(const struct oci_memory *memory, struct settings *settings)
{
    int64_t swap = memory->swap.value ?: memory->limit.value == -1 ? -1 : 0;

    if (!swap)
        return;
    struct setting *write = settings_add(settings, "memory.memsw.limit_in_bytes", "%" PRId64, swap);
    write->optional = swap == -1;
    /* Where swap isn't counted, this is the other way to say "none". */
    if (swap > 0 && swap == memory->limit.value) {
        write->other_file = "memory.swappiness";
        write->other_value = "0";
    }
}

static int add_memory(const struct oci_memory *memory, struct settings *settings)
{
    add_signed(settings, "memory.limit_in_bytes", memory->limit);
    add_swap(memory, settings);
    add_signed(settings, "memory.soft_limit_in_bytes", memory->reservation);
    add_signed(settings, "memory.kmem.tcp.limit_in_bytes", memory->kernel_tcp);
    /* The kernel has dropped both. */
    if (memory->kernel.value > 0)
        LIST_APPEND(settings->ignored, "memory.kernel");
    if (memory->use_hierarchy.set && !memory->use_hierarchy.value)
        LIST_APPEND(settings->ignored, "memory.useHierarchy");
    if (memory->disable_oom_killer.value)
        settings_add(settings, "memory.oom_control", "1");
    /* Older engines send -1 for unset. */
    if (!memory->swappiness.set || memory->swappiness.value == UINT64_MAX)
        return 0;
    if (memory->swappiness.value > SWAPPINESS_MAX)
        return error_new("memory.swappiness must be from 0 to %d", SWAPPINESS_MAX);
    settings_add(settings, "memory.swappiness", "%" PRIu64, memory->swappiness.value);
    return 0;
}

static int add_cpu(const struct oci_cpu *cpu, struct settings *settings)
{
    /* The kernel would clamp it without a word. */
    if (cpu->shares.value && (cpu->shares.value < SHARES_MIN || cpu->shares.value > SHARES_MAX))
        return error_new("cpu.shares must be from %d to %d", SHARES_MIN, SHARES_MAX);
    add_unsigned(settings, "cpu.shares", cpu->shares);
    add_unsigned(settings, "cpu.cfs_period_us", cpu->period);
    add_signed(settings, "cpu.cfs_quota_us", cpu->quota);
    if (cpu->burst.set)
        settings_add(settings, "cpu.cfs_burst_us", "%" PRIu64, cpu->burst.value)->optional =
            !cpu->burst.value;
    add_unsigned(settings, "cpu.rt_period_us", cpu->realtime_period);
    add_signed(settings, "cpu.rt_runtime_us", cpu->realtime_runtime);
    return 0;
}

static void add_weight(struct settings *settings, const char *name, const char *device,
                       optional_uint weight)
{
    if (!weight.value)
        return;
    struct setting *write =
        settings_add(settings, arena_printf("blkio.%s", name), "%s%" PRIu64, device, weight.value);
    write->other_file = arena_printf("blkio.bfq.%s", name);
    write->other_value = write->value;
}

static void add_throttles(struct settings *settings, const char *file, oci_throttle_list devices)
{
    FOR_EACH(device, devices)
        settings_add(settings, file, "%" PRId64 ":%" PRId64 " %" PRIu64, device->major,
                     device->minor, device->rate);
}

static void add_block_io(const struct oci_block_io *io, struct settings *settings)
{
    add_weight(settings, "weight", "", io->weight);
    add_weight(settings, "leaf_weight", "", io->leaf_weight);
    FOR_EACH(device, io->weight_devices) {
        const char *number = arena_printf("%" PRId64 ":%" PRId64 " ", device->major, device->minor);

        add_weight(settings, "weight_device", number, device->weight);
        add_weight(settings, "leaf_weight_device", number, device->leaf_weight);
    }
    add_throttles(settings, "blkio.throttle.read_bps_device", io->read_bps);
    add_throttles(settings, "blkio.throttle.write_bps_device", io->write_bps);
    add_throttles(settings, "blkio.throttle.read_iops_device", io->read_iops);
    add_throttles(settings, "blkio.throttle.write_iops_device", io->write_iops);
}

int settings_v1(const struct oci_resources *resources, struct settings *settings)
{
    if (resources->unified.count)
        return error_new("unified needs cgroup v2, and this host has v1");
    if (add_memory(&resources->memory, settings) < 0 || add_cpu(&resources->cpu, settings) < 0)
        return -1;
    add_block_io(&resources->block_io, settings);
    FOR_EACH(pages, resources->hugepage_limits) {
        settings_add(settings, arena_printf("hugetlb.%s.limit_in_bytes", pages->page_size),
                     "%" PRIu64, pages->limit);
        settings_add(settings, arena_printf("hugetlb.%s.rsvd.limit_in_bytes", pages->page_size),
                     "%" PRIu64, pages->limit)
            ->optional = true;
    }
    add_unsigned(settings, "net_cls.classid", resources->network.class_id);
    FOR_EACH(interface, resources->network.priorities)
        settings_add(settings, "net_prio.ifpriomap", "%s %" PRIu32, interface->name,
                     interface->priority);
    return settings_common(resources, settings);
}

#include "cgroup/settings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"

const char *setting_controller(const char *file)
{
    return arena_copy(file, strcspn(file, "."));
}

struct setting *settings_add(struct settings *settings, const char *file, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *value = arena_alloc(size);
    va_start(arguments, format);
    vsnprintf(value, size, format, arguments);
    va_end(arguments);
    LIST_APPEND(settings->writes, (struct setting){.file = file, .value = value});
    return &settings->writes.items[settings->writes.count - 1];
}

const char *settings_limit(int64_t limit)
{
    return limit < 0 ? "max" : arena_printf("%" PRId64, limit);
}

static void add_rdma(const struct oci_rdma_entry *entry, struct settings *settings)
{
    optional_uint handles = entry->limits.hca_handles, objects = entry->limits.hca_objects;

    if (handles.set || objects.set)
        settings_add(settings, "rdma.max", "%s%s%s", entry->device,
                     handles.set ? arena_printf(" hca_handle=%" PRIu64, handles.value) : "",
                     objects.set ? arena_printf(" hca_object=%" PRIu64, objects.value) : "");
}

int settings_common(const struct oci_resources *resources, struct settings *settings)
{
    const struct oci_memory *memory = &resources->memory;

    if (memory->swap.value > 0 && memory->swap.value < memory->limit.value)
        return error_new("memory.swap counts memory too, so it cannot be below memory.limit");
    if (resources->cpu.idle.set)
        settings_add(settings, "cpu.idle", "%" PRId64, resources->cpu.idle.value)->optional =
            !resources->cpu.idle.value;
    if (!text_empty(resources->cpu.cpus))
        settings_add(settings, "cpuset.cpus", "%s", resources->cpu.cpus);
    if (!text_empty(resources->cpu.mems))
        settings_add(settings, "cpuset.mems", "%s", resources->cpu.mems);
    if (resources->pids.limit.set)
        settings_add(settings, "pids.max", "%s", settings_limit(resources->pids.limit.value))
            ->optional = resources->pids.limit.value < 0;
    FOR_EACH(entry, resources->rdma)
        add_rdma(entry, settings);
    return 0;
}

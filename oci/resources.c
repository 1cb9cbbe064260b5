#include "oci/resources.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define OPTIONAL_UP_TO(max) AN_OPTIONAL(AN_INTEGER(uint64_t, 0, max))
#define DEVICE_NUMBER AN_INTEGER(int64_t, 0, UINT32_MAX)
#define OPTIONAL_BYTES AN_OPTIONAL(AN_INTEGER(int64_t, -1, INT64_MAX))

// clang-format off
#define THIS struct oci_device_rule
static const struct schema device_rule = STRUCT(
    REQUIRED("allow", allow, &schema_bool),
    FIELD("type", type, &schema_string),
    FIELD("major", major, AN_OPTIONAL(AN_INTEGER(int64_t, -1, UINT32_MAX))),
    FIELD("minor", minor, AN_OPTIONAL(AN_INTEGER(int64_t, -1, UINT32_MAX))),
    FIELD("access", access, &schema_string));
#undef THIS

#define THIS struct oci_memory
static const struct schema memory = STRUCT(
    FIELD("limit", limit, OPTIONAL_BYTES),
    FIELD("reservation", reservation, OPTIONAL_BYTES),
    FIELD("swap", swap, OPTIONAL_BYTES),
    FIELD("kernel", kernel, OPTIONAL_BYTES),
    FIELD("kernelTCP", kernel_tcp, OPTIONAL_BYTES),
    FIELD("swappiness", swappiness, &schema_optional_uint),
    FIELD("disableOOMKiller", disable_oom_killer, &schema_optional_bool),
    FIELD("useHierarchy", use_hierarchy, &schema_optional_bool),
    FIELD("checkBeforeUpdate", check_before_update, &schema_bool));
#undef THIS

#define THIS struct oci_cpu
static const struct schema cpu = STRUCT(
    FIELD("shares", shares, &schema_optional_uint),
    FIELD("quota", quota, &schema_optional_int),
    FIELD("burst", burst, &schema_optional_uint),
    FIELD("period", period, &schema_optional_uint),
    FIELD("realtimeRuntime", realtime_runtime, &schema_optional_int),
    FIELD("realtimePeriod", realtime_period, &schema_optional_uint),
    FIELD("cpus", cpus, &schema_string),
    FIELD("mems", mems, &schema_string),
    FIELD("idle", idle, &schema_optional_int));
#undef THIS

#define THIS struct oci_weight_device
static const struct schema weight_device = STRUCT(
    REQUIRED("major", major, DEVICE_NUMBER),
    REQUIRED("minor", minor, DEVICE_NUMBER),
    FIELD("weight", weight, OPTIONAL_UP_TO(UINT16_MAX)),
    FIELD("leafWeight", leaf_weight, OPTIONAL_UP_TO(UINT16_MAX)));
#undef THIS

#define THIS struct oci_throttle_device
static const struct schema throttle_device = STRUCT(
    REQUIRED("major", major, DEVICE_NUMBER),
    REQUIRED("minor", minor, DEVICE_NUMBER),
    FIELD("rate", rate, &schema_uint64));
#undef THIS

#define THIS struct oci_block_io
static const struct schema block_io = STRUCT(
    FIELD("weight", weight, OPTIONAL_UP_TO(UINT16_MAX)),
    FIELD("leafWeight", leaf_weight, OPTIONAL_UP_TO(UINT16_MAX)),
    FIELD("weightDevice", weight_devices, LIST_OF(&weight_device)),
    FIELD("throttleReadBpsDevice", read_bps, LIST_OF(&throttle_device)),
    FIELD("throttleWriteBpsDevice", write_bps, LIST_OF(&throttle_device)),
    FIELD("throttleReadIOPSDevice", read_iops, LIST_OF(&throttle_device)),
    FIELD("throttleWriteIOPSDevice", write_iops, LIST_OF(&throttle_device)));
#undef THIS

#define THIS struct oci_hugepage_limit
static const struct schema hugepage_limit = STRUCT(
    REQUIRED("pageSize", page_size, &schema_string),
    REQUIRED("limit", limit, &schema_uint64));
#undef THIS

#define THIS struct oci_interface_priority
static const struct schema interface_priority = STRUCT(
    REQUIRED("name", name, &schema_string),
    REQUIRED("priority", priority, &schema_uint32));
#undef THIS

#define THIS struct oci_network
static const struct schema network = STRUCT(
    FIELD("classID", class_id, OPTIONAL_UP_TO(UINT32_MAX)),
    FIELD("priorities", priorities, LIST_OF(&interface_priority)));
#undef THIS

#define THIS struct oci_rdma
static const struct schema rdma = STRUCT(
    FIELD("hcaHandles", hca_handles, OPTIONAL_UP_TO(UINT32_MAX)),
    FIELD("hcaObjects", hca_objects, OPTIONAL_UP_TO(UINT32_MAX)));
#undef THIS

#define THIS struct oci_pids
static const struct schema pids = STRUCT(FIELD("limit", limit, &schema_optional_int));
#undef THIS

#define THIS struct oci_resources
const struct schema oci_resources_schema = STRUCT(
    FIELD("devices", devices, LIST_OF(&device_rule)),
    FIELD("memory", memory, &memory),
    FIELD("cpu", cpu, &cpu),
    FIELD("pids", pids, &pids),
    FIELD("blockIO", block_io, &block_io),
    FIELD("hugepageLimits", hugepage_limits, LIST_OF(&hugepage_limit)),
    FIELD("network", network, &network),
    FIELD("rdma", rdma, MAP_OF(&rdma)),
    FIELD("unified", unified, &schema_string_map));
#undef THIS
// clang-format on

static bool is_page_size(const char *text)
{
    const char *unit = text + strspn(text, "0123456789");

    return unit != text && *text != '0' && *unit && strchr("KMG", *unit) &&
           text_equal(unit + 1, "B");
}

int oci_resources_validate(const struct oci_resources *resources)
{
    FOR_EACH(rule, resources->devices) {
        size_t index = (size_t)(rule - resources->devices.items);

        if (!text_empty(rule->type) && (rule->type[1] || !strchr("abc", *rule->type)))
            return error_new("devices[%zu].type: must be a, b or c", index);
        if (rule->access && rule->access[strspn(rule->access, "rwm")])
            return error_new("devices[%zu].access: may hold only r, w and m", index);
    }
    FOR_EACH(limit, resources->hugepage_limits)
        if (!is_page_size(limit->page_size))
            return error_new("hugepageLimits: pageSize \"%s\" must be like 64KB, 2MB or 1GB",
                             limit->page_size);
    FOR_EACH(file, resources->unified)
        if (strchr(file->key, '/') || *file->key == '.' || !strchr(file->key, '.'))
            return error_new("unified: \"%s\" must be a file name like memory.high", file->key);
    return 0;
}

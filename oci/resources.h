/* linux.resources, which is also the document that `update` reads. */
#pragma once

#include "oci/schema.h"

struct oci_device_rule {
    bool allow;
    const char *type;          /* "a", "b" or "c"; unset means "a" */
    optional_int major, minor; /* unset or -1 means any */
    const char *access;        /* of "rwm" */
};

struct oci_memory {
    optional_int limit, reservation, swap, kernel, kernel_tcp;
    optional_uint swappiness;
    optional_bool disable_oom_killer, use_hierarchy;
    bool check_before_update;
};

struct oci_cpu {
    optional_uint shares, period, burst, realtime_period;
    optional_int quota, realtime_runtime, idle;
    const char *cpus, *mems;
    bool
        quota_is_default; /* in no document: nobody asked for it, so a tighter one is no surprise */
};

struct oci_weight_device {
    int64_t major, minor;
    optional_uint weight, leaf_weight;
};

struct oci_throttle_device {
    int64_t major, minor;
    uint64_t rate;
};
typedef LIST(struct oci_throttle_device) oci_throttle_list;

struct oci_block_io {
    optional_uint weight, leaf_weight;
    LIST(struct oci_weight_device) weight_devices;
    oci_throttle_list read_bps, write_bps, read_iops, write_iops;
};

struct oci_hugepage_limit {
    const char *page_size;
    uint64_t limit;
};

struct oci_interface_priority {
    const char *name;
    uint32_t priority;
};

struct oci_network {
    optional_uint class_id;
    LIST(struct oci_interface_priority) priorities;
};

struct oci_rdma {
    optional_uint hca_handles, hca_objects;
};

struct oci_rdma_entry {
    const char *device;
    struct oci_rdma limits;
};

struct oci_pids {
    optional_int limit; /* 0 is a real limit, and a negative one is none */
};

struct oci_resources {
    LIST(struct oci_device_rule) devices;
    struct oci_memory memory;
    struct oci_cpu cpu;
    struct oci_pids pids;
    struct oci_block_io block_io;
    LIST(struct oci_hugepage_limit) hugepage_limits;
    struct oci_network network;
    LIST(struct oci_rdma_entry) rdma;
    string_map unified;
};

extern const struct schema oci_resources_schema;

int oci_resources_validate(const struct oci_resources *resources);

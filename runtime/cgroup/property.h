/* Properties of a systemd unit, as plain data. Pure. */
#pragma once

#include "cgroup/devices.h"

struct property {
    const char *name;
    const char *type;    /* D-Bus's: one of "bynqiuxt", "s", "as", "au", "ay" or "a(ss)" */
    uint64_t number;     /* also the one item of an "au" */
    string_list strings; /* one for "s", and two for each item of an "a(ss)" */
    LIST(uint8_t) bytes;
};

typedef LIST(struct property) property_list;

struct property property_number(const char *name, const char *type, uint64_t number);
struct property property_string(const char *name, const char *type, const char *text);

/* From org.systemd.property.NAME annotations, whose values are in GVariant's text format. */
int properties_from_annotations(string_map annotations, property_list *properties);
/* From control files and their contents as the kernel prints them. */
property_list properties_from_limits(string_map files);
property_list properties_from_devices(const struct device_policy *policy, uint32_t layout);

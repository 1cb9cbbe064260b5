/* linux.resources as writes to control files. Pure: nothing here touches a cgroup. */
#pragma once

#include "base/error.h"
#include "cgroup/cgroup.h"

struct setting {
    const char *file, *value;
    /* For a kernel without that file. */
    const char *other_file, *other_value;
    bool optional; /* the file may be missing */
};

struct settings {
    LIST(struct setting) writes;
    string_list ignored; /* fields that mean nothing on this version of cgroups */
};

/* "memory" for "memory.max". */
const char *setting_controller(const char *file);

/* 0 means unset wherever Docker sends it so, and -1 means no limit. */
int settings_v1(const struct oci_resources *resources, struct settings *settings);
int settings_v2(const struct oci_resources *resources, struct settings *settings);

/* What the two share. settings_add returns the new write, valid until the next is added. */
struct setting *settings_add(struct settings *settings, const char *file, const char *format, ...)
    PRINTF_LIKE(3);
int settings_common(const struct oci_resources *resources, struct settings *settings);
/* The number, or "max" for a negative one. */
const char *settings_limit(int64_t limit);

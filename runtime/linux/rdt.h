/* linux.intelRdt: a container's group in the resctrl file system. With no such section in the
 * config, `group` is NULL and every call does nothing. */
#pragma once

#include "oci/config.h"

/* Plain data, saved in the container's state through rdt_schema. */
struct rdt {
    const char *group;
    const char *monitor; /* the container's own monitoring group, or NULL */
    bool owned;          /* named after the container, and so removed with it */
};

extern const struct schema rdt_schema;

/* Changes nothing. rdt_plan finds where resctrl is mounted. */
int rdt_plan(const struct oci_intel_rdt *config, const char *id, struct rdt *rdt);
int rdt_plan_under(const char *mount, const struct oci_intel_rdt *config, const char *id,
                   struct rdt *rdt);

int rdt_create(const struct rdt *rdt, const struct oci_intel_rdt *config);
/* Moves the calling thread, and so all that it forks later. */
int rdt_join(const struct rdt *rdt);
/* Writes the schemas that are set. */
int rdt_update(const struct rdt *rdt, const struct oci_intel_rdt *config);
int rdt_destroy(const struct rdt *rdt);

/* The intel_rdt member of `events`. */
struct json *rdt_stats(const struct rdt *rdt);

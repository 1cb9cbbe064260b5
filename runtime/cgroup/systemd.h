/* The systemd driver: the cgroup is a transient unit's, delegated to us. */
#pragma once

#include "cgroup/devices.h"
#include "cgroup/settings.h"

/* Reads SLICE:PREFIX:NAME, names the unit, and points the discovered trees at its folder. */
int systemd_plan(const struct cgroup_request *request, const char *default_name,
                 struct cgroup *cgroup);
/* a-b.slice is at /a.slice/a-b.slice. NULL for a bad name. */
const char *systemd_slice_path(const char *slice);

int systemd_start(const struct cgroup *cgroup, pid_t pid);
int systemd_attach(const struct cgroup *cgroup, const char *subgroup, pid_t pid);
int systemd_stop(const struct cgroup *cgroup);

/* Tell systemd what is in force, so that a reload keeps it. */
int systemd_keep_limits(const struct cgroup *cgroup, const struct settings *written);
int systemd_keep_devices(const struct cgroup *cgroup, const struct device_policy *policy);

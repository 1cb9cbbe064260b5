/* Device rules, reduced to the form that v1, eBPF and systemd can all express. */
#pragma once

#include <linux/bpf.h>

#include "cgroup/cgroup.h"

enum { DEVICE_ANY = -1 };

struct device_range {
    char type;            /* 'b' or 'c' */
    uint32_t access;      /* BPF_DEVCG_ACC_ */
    int64_t major, minor; /* or DEVICE_ANY */
};

struct device_policy {
    bool allow; /* the answer for all but the exceptions */
    LIST(struct device_range) exceptions;
};

/* Starts from deny-all, plays the rules in order, and allows what every container gets. */
int device_policy_build(const struct oci_resources *resources, struct device_policy *policy);
/* Some of "rwm". Arena memory. */
const char *device_access_text(uint32_t access);

/* Attaches the policy to a v2 cgroup as an eBPF program. */
int device_filter_attach(const char *folder, const struct device_policy *policy);

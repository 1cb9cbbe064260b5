/* What the operator's flags and policy make of this server. It is fixed at the start. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "oci/schema.h"

#define NO_TIME_LIMIT INT64_MAX

struct serve_settings {
    const char *key_file;
    const char *store; /* the folder of its leases, of which each key file has its own */
    string_map templates;
    int64_t max_sandboxes;
    int64_t lifetime;     /* the most that a sandbox may run: the ceiling of `timeout` */
    int64_t command_time; /* the same for a command or cell, by `exec-timeout` */
    bool private_root;    /* the policy leaves `root` open, so sandboxes ask for an ephemeral one */
    bool read_only_root;
    bool engine_network, has_network;
    const char *allow,
        *allow_private; /* of a sandbox whose client asks for no network of its own */
    int64_t cpus, memory_mib, disk_mib;
};

extern struct serve_settings serve_settings;

int serve_settings_read(void);

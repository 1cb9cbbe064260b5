/* agentsbx.json, beside CRIU's images: what a restore must know that they don't say. It is written
 * last, so a folder without it holds no checkpoint. */
#pragma once

#include "backend/stream_names.h"
#include "oci/schema.h"
#include "policy/volumes.h"

#define METADATA_FILE "agentsbx.json"

enum { METADATA_VERSION = 1 };

/* What the config and the policy must give at a restore too. */
struct shape {
    bool terminal, own_pids, ephemeral;
    bool two_networks; /* the keeper is in the outer one */
};

struct metadata {
    uint32_t version;
    struct json *policy, *budget;
    struct shape shape;
    bool scratch;
    struct volume_request volumes; /* with no store: a restore makes its own */
    bool files;                    /* were saved beside the images */
    const char *keeper;            /* CRIU's name for its program, or NULL */
    string_list mounts;            /* the points of the external ones */
    string_list streams;           /* CRIU's names for them, or "" */
    string_list dead_ends;         /* and for those that lead nowhere after a restore */
};

int metadata_write(int images, const struct metadata *metadata);
int metadata_read(int images, struct metadata *metadata);

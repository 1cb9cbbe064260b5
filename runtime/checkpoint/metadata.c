#include "checkpoint/metadata.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"

// clang-format off
#define THIS struct metadata
static const struct schema schema = STRUCT(
    REQUIRED("version", version, AN_INTEGER(uint32_t, METADATA_VERSION, METADATA_VERSION)),
    REQUIRED("policy", policy, &schema_raw),
    REQUIRED("spent", budget, &schema_raw),
    FIELD("terminal", shape.terminal, &schema_bool),
    FIELD("ownPids", shape.own_pids, &schema_bool),
    FIELD("ephemeral", shape.ephemeral, &schema_bool),
    FIELD("twoNetworks", shape.two_networks, &schema_bool),
    FIELD("scratch", scratch, &schema_bool),
    FIELD("volumes", volumes, &volume_request_schema),
    FIELD("files", files, &schema_bool),
    FIELD("keeper", keeper, &schema_string),
    REQUIRED("mounts", mounts, &schema_strings),
    REQUIRED("streams", streams, &schema_strings),
    FIELD("deadEnds", dead_ends, &schema_strings));
#undef THIS
// clang-format on

int metadata_write(int images, const struct metadata *metadata)
{
    const char *text = json_format(schema_encode(&schema, metadata), false);

    return file_replace(images, METADATA_FILE, text, strlen(text), 0600);
}

int metadata_read(int images, struct metadata *metadata)
{
    const struct json *document = json_read(images, METADATA_FILE, false);

    *metadata = (struct metadata){0};
    if (!document && error_number() == ENOENT)
        return error_new("the folder of images has no " METADATA_FILE
                         ": name one that `agentsbx checkpoint` completed");
    if (!document)
        return -1;
    if (schema_decode(&schema, document, metadata) < 0)
        return error_wrap(METADATA_FILE " is damaged, or from a newer agentsbx");
    if (metadata->streams.count != STREAM_COUNT)
        return error_new(METADATA_FILE " is damaged: it must name %d streams", STREAM_COUNT);
    return 0;
}

#include "template/image/config.h"

#include <string.h>

#include "base/arena.h"
#include "base/image_users.h"
#include "base/safepath.h"
#include "base/text.h"
#include "oci/schema.h"
#include "policy/request.h"

/* Ours, then what its kernels commonly run as well, by Go's names. */
#ifdef __aarch64__
#define ARCHITECTURE "arm64"
#define OLDER_ARCHITECTURE "arm"
#else
#define ARCHITECTURE "amd64"
#define OLDER_ARCHITECTURE "386"
#endif

struct document {
    const char *os, *architecture;
    struct image_config config;
    struct layers {
        string_list digests;
    } layers;
};

struct descriptor {
    const char *digest;
    uint64_t size;
};

/* An index or a manifest. */
struct listing {
    struct descriptor config;
    LIST(struct descriptor) manifests, layers;
};

// clang-format off
#define THIS struct image_config
static const struct schema config_schema = STRUCT(
    FIELD("Env", env, &schema_strings),
    FIELD("Entrypoint", entrypoint, &schema_strings),
    FIELD("Cmd", cmd, &schema_strings),
    FIELD("User", user, &schema_string),
    FIELD("WorkingDir", cwd, &schema_string));
#undef THIS

#define THIS struct layers
static const struct schema layers_schema = STRUCT(FIELD("diff_ids", digests, &schema_strings));
#undef THIS

#define THIS struct descriptor
static const struct schema descriptor_schema = STRUCT(
    FIELD("digest", digest, &schema_string),
    FIELD("size", size, &schema_uint64));
#undef THIS

#define THIS struct listing
static const struct schema listing_schema = STRUCT(
    FIELD("config", config, &descriptor_schema),
    FIELD("manifests", manifests, LIST_OF(&descriptor_schema)),
    FIELD("layers", layers, LIST_OF(&descriptor_schema)));
#undef THIS

#define THIS struct document
static const struct schema document_schema = STRUCT(
    FIELD("os", os, &schema_string),
    FIELD("architecture", architecture, &schema_string),
    FIELD("rootfs", layers, &layers_schema),
    FIELD("config", config, &config_schema));
#undef THIS
// clang-format on

static bool is_wasm(const struct document *document)
{
    return (text_equal(document->os, "wasip1") || text_equal(document->os, "wasi")) &&
           (text_equal(document->architecture, "wasm") ||
            text_equal(document->architecture, "wasm32"));
}

static int check_platform(const struct document *document)
{
    const char *os = text_empty(document->os) ? "linux" : document->os;
    const char *machine =
        text_empty(document->architecture) ? ARCHITECTURE : document->architecture;

    if (text_equal(os, "linux") &&
        (text_equal(machine, ARCHITECTURE) || text_equal(machine, OLDER_ARCHITECTURE)))
        return 0;
    return error_new("it is for %.32s/%.32s: use an image for linux/" ARCHITECTURE, os, machine);
}

static string_list usable_variables(string_list env)
{
    string_list named = {0};

    FOR_EACH(variable, env)
        if (**variable != '=' && strchr(*variable, '='))
            LIST_APPEND(named, *variable);
    return requests_remove(named);
}

int image_config_parse(const char *text, size_t size, struct image_config *config)
{
    const struct json *json = json_parse(text, size, false);
    struct document document = {0};

    if (!json || schema_decode(&document_schema, json, &document) < 0)
        return error_wrap("its config");
    if (!is_wasm(&document) && check_platform(&document) < 0)
        return -1;
    *config = document.config;
    config->is_wasm = is_wasm(&document);
    config->layer_count = document.layers.digests.count;
    config->env = usable_variables(config->env);
    config->user = text_empty(config->user) ? NULL : config->user;
    config->cwd = text_empty(config->cwd) ? NULL : path_clean(config->cwd);
    /* Docker's way to undo the entry point of a base image. */
    if (config->entrypoint.count == 1 && text_empty(config->entrypoint.items[0]))
        config->entrypoint = (string_list){0};
    return 0;
}

static int parse_listing(const char *text, size_t size, struct listing *listing)
{
    const struct json *json = json_parse(text, size, false);

    *listing = (struct listing){0};
    return json ? schema_decode(&listing_schema, json, listing) : -1;
}

int image_manifest_parse(const char *text, size_t size, struct image_manifest *manifest)
{
    struct listing listing;

    if (parse_listing(text, size, &listing) < 0)
        return error_wrap("its manifest");
    *manifest = (struct image_manifest){.config_id = image_digest_id(listing.config.digest)};
    FOR_EACH(layer, listing.layers)
        LIST_APPEND(manifest->layer_sizes, layer->size);
    return manifest->config_id ? 0 : error_new("its manifest names no config by SHA-256");
}

const char *image_index_parse(const char *text, size_t size)
{
    struct listing listing;
    const char *id = parse_listing(text, size, &listing) == 0 && listing.manifests.count == 1
                         ? image_digest_id(listing.manifests.items[0].digest)
                         : NULL;

    if (!id)
        error_new("its index names no single manifest by SHA-256");
    return id;
}

const char *image_digest_id(const char *digest)
{
    const char *id = digest ? text_after(digest, "sha256:") : NULL;

    return id && strspn(id, "0123456789abcdef") == IMAGE_ID_LENGTH && !id[IMAGE_ID_LENGTH] ? id
                                                                                           : NULL;
}

const char *image_digest(const char *id)
{
    return arena_printf("sha256:%s", id);
}

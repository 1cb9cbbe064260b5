/* What we take from an image's JSON, which is hostile. Its labels, volumes and ports are ignored,
 * and so are the variables by which a container asks for changes to the policy. */
#pragma once

#include "oci/json.h"

enum { IMAGE_JSON_LIMIT = 4 << 20 };

struct image_config {
    string_list env, entrypoint, cmd;
    const char *user; /* USER[:GROUP], or NULL */
    const char *cwd;  /* absolute and clean, or NULL */
    size_t layer_count;
    bool is_wasm; /* for WASI, and not for Linux */
};

struct image_manifest {
    const char *config_id;
    LIST(uint64_t) layer_sizes;
};

/* Refuses an image for another system or processor than ours or WebAssembly. */
int image_config_parse(const char *text, size_t size, struct image_config *config);

int image_manifest_parse(const char *text, size_t size, struct image_manifest *manifest);
/* The id of the one manifest that a layout's index.json lists, or NULL with an error. */
const char *image_index_parse(const char *text, size_t size);

/* The id in a digest such as "sha256:HEX", which is safe as a file name, or NULL. */
const char *image_digest_id(const char *digest);
/* The reverse. */
const char *image_digest(const char *id);

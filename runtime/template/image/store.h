/* The folder of images, which docs/images.md describes. An image appears there whole and flushed,
 * or not at all, and never changes. Readers take no lock. */
#pragma once

#include "template/image/staging.h"

enum { IMAGE_STORE_VERSION = 1, IMAGE_SHORT_ID_LENGTH = 12 };

struct image_name {
    const char *name, *digest;
    const char *stamp; /* what the name's source looked like when it was pulled */
};

struct image_store {
    const char *path; /* with no link in it */
    LIST(struct image_name) names;
};

struct image_record {
    const char *pulled;
    uint64_t bytes;
};

/* Makes it if need be, and loads the names. */
int image_store_open(struct image_store *store);
int image_store_reload(struct image_store *store);
/* Waits for whoever else works on this name or id. Closing the result lets the next one in. */
int image_store_take_turn(const struct image_store *store, const char *subject);

int image_store_list(const struct image_store *store, string_list *ids);
bool image_store_has(const struct image_store *store, const char *id);
/* A file in an image's folder. */
const char *image_store_path(const struct image_store *store, const char *id, const char *file);
int image_store_record(const struct image_store *store, const char *id,
                       struct image_record *record);
/* The text of its config, or NULL. */
const char *image_store_config(const struct image_store *store, const char *id, size_t *size);

/* The entry of a name whose image is there, or NULL. */
const struct image_name *image_store_find(const struct image_store *store, const char *name);
/* The stored image whose id starts so, with at least a short id's digits, or NULL. */
const char *image_store_find_id(const struct image_store *store, const char *text);
string_list image_store_names_of(const struct image_store *store, const char *id);
/* Sets a name, or with no digest removes it. */
int image_store_name(struct image_store *store, struct image_name entry);

/* Makes an image of the tree at `root` in the staging folder. */
int image_store_commit(const struct image_store *store, const struct staging *staging,
                       const char *id, const char *root, const char *config, uint64_t bytes);
/* With its names. Unless forced, refuses one that is in use, with EBUSY. */
int image_store_remove(const struct runtime *runtime, struct image_store *store, const char *id,
                       bool force);

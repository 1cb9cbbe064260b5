/* Bringing an image into the store: download, convert to an OCI layout, unpack, commit. */
#pragma once

#include "policy/units.h"
#include "template/image/reference.h"
#include "template/image/store.h"

#define PULL_DEFAULT_LIMIT (64 * GIB)

struct pull_options {
    uint64_t limit; /* on the bytes of the download, and on those of the unpacked files */
    bool refresh;   /* look at the source even if the store has a registry's image of that name */
};

/* Gives the id of the image that the reference names, and first pulls it if the store lacks it or
 * its source has changed. After a failure, the store is as it was. */
int image_pull(const struct runtime *runtime, struct image_store *store,
               const struct image_reference *reference, const struct pull_options *options,
               const char **id);

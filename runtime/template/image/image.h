/* Images, as `try --image` uses them. */
#pragma once

#include "container/runtime.h"
#include "template/image/config.h"

struct image {
    const char *name, *digest;
    const char *root; /* shared by all its sandboxes, so nothing may write there */
    struct image_config config;
};

/* From the store, and pulled first if need be. It cannot be removed while this process lives, nor
 * while a sandbox under the runtime's state root has it for its root. */
int image_get(const struct runtime *runtime, const char *reference, struct image *image);

/* Its Entrypoint, then `arguments` or, if there are none, its Cmd. An `entrypoint` that is not NULL
 * replaces both, as Docker's flag does. */
int image_command(const struct image *image, const char *entrypoint, string_list arguments,
                  string_list *command);

/* Puts "image NAME: " before the error, and returns -1. */
int image_blame(const char *reference);

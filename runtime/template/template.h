/* Configs that we write ourselves. */
#pragma once

#include "oci/config.h"

/* What `spec` writes: a shell in ./rootfs. */
struct oci_config template_default(bool rootless);

struct try_options {
    const char *rootfs;    /* absolute, or NULL for the host's programs */
    const char *workspace; /* absolute, or NULL */
    string_list args;
    bool terminal;
};

/* What `try` runs. The host's root gets its frame in `folder`, which serves as the bundle. */
int template_try(const struct try_options *options, int folder, struct oci_config *config);

/* `options` are separated by spaces. */
void template_add_mount(struct oci_config *config, const char *destination, const char *type,
                        const char *source, const char *options);

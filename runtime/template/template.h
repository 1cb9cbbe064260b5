/* Configs that we write ourselves. */
#pragma once

#include "oci/config.h"

#define TEMPLATE_HOSTNAME "agentsbx"
#define TEMPLATE_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define TEMPLATE_WORKSPACE "/workspace"

/* What `spec` writes: a shell in ./rootfs. */
struct oci_config template_default(bool rootless);
/* The namespaces, mounts and masks that every one starts from. */
struct oci_config template_base(bool rootless, bool own_network);

/* `options` and `names` are separated by spaces. */
void template_add_mount(struct oci_config *config, const char *destination, const char *type,
                        const char *source, const char *options);
struct oci_capabilities *template_capabilities(const char *names);

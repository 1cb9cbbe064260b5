/* The hosts file and resolv.conf that steer a gateway: those that the engine mounts, else the
 * host's, and never the image's. The workload can write to an engine's, so a gateway that starts
 * later than it reads copies from before. */
#pragma once

#include "gateway/settings.h"

enum engine_file { ENGINE_HOSTS, ENGINE_RESOLV_CONF, ENGINE_FILES };

/* What the engine mounts, or NULL. */
const char *engine_file(const struct oci_config *config, enum engine_file which);
/* Sets both paths: to the originals, or with the path of a state folder to its copies. */
void engine_files_use(const struct oci_config *config, const char *state_path,
                      struct gateway_settings *settings);

/* Makes the copies that the state folder lacks. */
int engine_files_keep(const struct oci_config *config, int state_dir);
/* Gives a container the copies of one whose network namespace it joins, if that has any. */
void engine_files_share(int from_dir, int to_dir);

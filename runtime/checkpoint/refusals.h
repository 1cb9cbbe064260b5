/* What CRIU cannot save or restore, found before anything changes. */
#pragma once

#include "oci/config.h"

int refusals_check_config(const struct oci_config *config);

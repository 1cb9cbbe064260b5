/* What installed programs need of /etc and /var. */
#pragma once

#include <stdbool.h>

#include "base/list.h"

struct host_file {
    const char *path;
    bool large; /* a folder that is cheaper to mount than to copy */
};
typedef LIST(struct host_file) host_file_list;

/* Those that this host may have. None lies inside another. */
host_file_list host_files(void);

/* What installed programs need of /etc and /var. */
#pragma once

#include "base/list.h"

enum host_file_way {
    HOST_FILE_COPIED,   /* a file or small folder of /etc */
    HOST_FILE_MOUNTED,  /* a large folder, in which no secret belongs */
    HOST_FILE_SEARCHED, /* one in which people do keep private files, which are masked */
};

struct host_file {
    const char *path;
    enum host_file_way way;
};
typedef LIST(struct host_file) host_file_list;

/* Those that this host may have. None lies inside another. */
host_file_list host_files(void);

/* Unpacking a copy into its place. It is made whole in a private folder there, and only then moved,
 * so a failure leaves no partial file. Folders that exist are merged, and files replaced. */
#pragma once

#include "archive/archive.h"

struct delivery {
    int folder;
    const char *name;         /* in the folder, or "." for the folder itself */
    const char *staging_name; /* which nothing there has */
    bool folder_only;         /* refuse a plain file */
    bool untrusted;           /* leave out links that lead out of the copy */
    uid_t uid;                /* -1 for the caller */
    gid_t gid;
};

/* Warns of what it leaves out. */
int archive_deliver(FILE *in, const struct delivery *delivery);

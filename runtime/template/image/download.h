/* Asking a registry, through skopeo, with the caller's own logins and settings. The layers are
 * stored as they come, and none is opened. */
#pragma once

#include <stdint.h>

/* Text that changes whenever the image of that name does, or NULL. Fetches no layer. */
const char *download_stamp(const char *name);
/* Fills a new folder in skopeo's `dir` format, and gives the stamp of what it holds. More than
 * `limit` bytes is EDQUOT. */
int download_image(const char *name, const char *folder, uint64_t limit, const char **stamp);

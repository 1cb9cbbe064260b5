/* The space behind a sandbox's volumes, where that is on disk. One that lasts is `files` in its
 * store: an ext4 image, or a folder. Another is an unnamed image, or a locked folder in the data
 * folder's `volumes`. A tmpfs needs nothing here: the sandbox's first process mounts it. */
#pragma once

#include <sys/types.h>

#include "base/task.h"
#include "base/volume.h"

struct backing {
    /* What the sandbox needs of it. */
    uid_t uid; /* its root's, on the host */
    gid_t gid;
    bool several_users; /* so a user could not remove all that it writes */
    const char *label;  /* for SELinux, or NULL */

    int top;           /* a folder, a detached mount, the socket on which that will come, or -1 */
    struct task maker; /* the child that sends it, if any */
    const char *path;  /* of the folder */
    int store;         /* held while a new lasting one waits to take its place there, else -1 */
};

#define BACKING_EMPTY .top = -1, .store = -1

/* An ext4 takes longer to make than the rest of a start. A caller that foresees the volumes can
 * have it begun early. backing_open takes it if it fits, and backing_close drops it otherwise. */
void backing_prefetch(volume_list volumes, bool lasting);
void backing_drop_prefetched(void);

/* Makes it, or opens the lasting one unless told to `replace` that. The volumes get the best kind
 * that the host can give, and are changed to say which. */
int backing_open(volume_list volumes, bool replace, struct backing *backing);
/* Of an ext4, for the one process that attaches it. */
int backing_take_mount(const struct backing *backing);
/* With `keep`, a new lasting one takes the place of the old. Keeps the current error otherwise. */
int backing_close(struct backing *backing, bool keep);

bool backing_exists(const char *store);
/* The top of the lasting one in a store, whether or not a sandbox has it. ENOENT if there is none.
 */
int backing_read(const char *store);
/* After the end of the sandbox that had these: removes all volumes that no sandbox holds, and that
 * don't last. */
void backing_sweep(volume_list volumes);

struct backing_space {
    uint64_t used;
    bool full;
};

/* Of a tmpfs or an ext4. `fd` is any file on it, or on an overlay above it. */
struct backing_space backing_space(int fd, const struct volume *volume);
/* Of an ext4 that need not last: whether it holds more than is quickly written to the host's disk.
 */
bool backing_is_bulky(int fd, volume_list volumes);
/* An ext4's image is sparse, so the host's disk can fill up first. This sizes `reserve`, an unnamed
 * file in it, to take up what the host could not store, and writers get ENOSPC and lose nothing.
 * Returns how much more the host has than the ext4 can use. */
uint64_t backing_fit_host(int reserve, const struct volume *volume, bool *is_short);
/* Whether writes were lost, because something else filled the host's disk first. */
bool backing_has_failed(int top, const struct volume *volume);

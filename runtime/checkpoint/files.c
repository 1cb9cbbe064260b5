/* An ephemeral root's layer, or scratch space. Either dies with the sandbox, and CRIU can save
 * neither, since it cannot mount an overlay again. */
#include <fcntl.h>

#include "archive/archive.h"
#include "checkpoint/external.h"
#include "files/layer.h"

#define ARCHIVE "agentsbx-files"

static FILE *open_archive(int images, int flags, const char *mode)
{
    int fd = openat(images, ARCHIVE, flags | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (fd >= 0)
        return archive_stream(fd, mode);
    error_record(errno, "open " ARCHIVE " in the folder of images");
    return NULL;
}

int files_save(const struct container *container, int images, struct metadata *metadata)
{
    metadata->files = metadata->scratch || metadata->shape.ephemeral;
    if (!metadata->files)
        return 0;

    OWNED_STREAM FILE *out = open_archive(images, O_WRONLY | O_CREAT | O_TRUNC, "w");
    return !out || layer_save(container, out) < 0 ? error_wrap("save the sandbox's files") : 0;
}

FILE *files_open(int images)
{
    return open_archive(images, O_RDONLY, "r");
}

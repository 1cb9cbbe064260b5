#include "agent/files.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/guest_link.h"
#include "base/arena.h"
#include "base/fd.h"

int sandbox_file_open(const char *id, const char *user, const char *path, uint64_t limit)
{
    const struct sandbox_command command = {.args = WORDS("read", path), .user = user};
    OWNED_FD int copy = memfd_create("file", MFD_CLOEXEC);
    struct guest_link link;
    struct envelope data;
    uint64_t size = 0;
    int more;

    if (copy < 0)
        return error_errno("make a memory file");
    if (guest_start(&link, id, command) < 0)
        return -1;
    do {
        struct arena_block *mark = arena_mark();

        more = guest_next(&link, &data);
        if (more > 0 && (size += data.size) > limit) {
            error_new("%s is larger than %" PRIu64 " bytes", path, limit);
            more = error_renumber(EFBIG);
        }
        if (more > 0 && fd_write_all(copy, data.bytes, data.size) < 0)
            more = -1;
        arena_release(mark);
    } while (more > 0);
    guest_close(&link);
    return more < 0 || lseek(copy, 0, SEEK_SET) < 0 ? -1 : fd_take(&copy);
}

static int send_file(int guest, const char *path, int input)
{
    static char chunk[GUEST_CHUNK];

    if (envelope_send(guest, GUEST_BEGIN, path, strlen(path)) < 0)
        return -1;
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(input, chunk, sizeof(chunk)))) != 0;) {
        if (size < 0)
            return error_errno("read the contents of %s", path);
        if (envelope_send(guest, GUEST_DATA, chunk, (size_t)size) < 0)
            return -1;
    }
    return envelope_send(guest, GUEST_END, NULL, 0) < 0 ? -1
                                                        : envelope_send(guest, GUEST_DONE, NULL, 0);
}

int sandbox_file_write(const char *id, const char *user, const char *path, int input)
{
    const struct sandbox_command command = {.args = WORDS("write"), .user = user};
    struct guest_link link;
    struct envelope entry;

    if (guest_start(&link, id, command) < 0)
        return -1;

    /* A guest that stopped reading has an error of its own to give. */
    bool failed = (send_file(link.to, path, input) < 0 && error_number() != EPIPE) ||
                  guest_next(&link, &entry) < 0;
    guest_close(&link);
    return failed ? -1 : 0;
}

/* The archive of a snapshot or of `cp`. Unpacking must stay inside its folder. */
#include "archive/archive.h"

#include <stdlib.h>

#include "base/fd.h"
#include "base/file.h"
#include "conformance/fuzz/fuzz.h"

static void fuzz(UNUSED const uint8_t *bytes, size_t size, const char *text)
{
    char path[] = "/dev/shm/agentsbx-fuzz.XXXXXX";
    OWNED_STREAM FILE *in = fmemopen((void *)text, size, "r");
    string_list names = {0};

    assert(in && mkdtemp(path));
    OWNED_FD int folder = dir_make(AT_FDCWD, arena_printf("%s/outer/inner", path), 0700);
    archive_unpack(in, folder, "top", &(struct unpack_options){.uid = -1, .gid = -1});

    assert(dir_list(folder, ".", &names) == 0 && names.count <= 1);
    assert(dir_list(folder, "..", &names) == 0 && names.count == 1);
    assert(dir_list(AT_FDCWD, path, &names) == 0 && names.count == 1);
    assert(dir_remove(AT_FDCWD, path) == 0);
}

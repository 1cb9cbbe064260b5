#include "linux/filter_cache.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"

/* An entry is this, the program, and then the whole key: the hash only picks the file's name, so a
 * collision cannot give one profile the program of another. */
struct header {
    uint64_t program_hash, program_size;
};

/* FNV-1a. */
static uint64_t hash(const void *bytes, size_t size)
{
    uint64_t value = UINT64_C(0xcbf29ce484222325);

    for (size_t i = 0; i < size; i++)
        value = (value ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return value;
}

static const char *entry_name(const char *key)
{
    return arena_printf("%016" PRIx64, hash(key, strlen(key)));
}

static int open_private(const char *folder)
{
    OWNED_FD int fd = dir_make(AT_FDCWD, folder, 0700);
    struct stat status;

    if (fd < 0)
        return -1;
    if (fstat(fd, &status) < 0 || status.st_uid != geteuid() ||
        status.st_mode & (S_IRWXG | S_IRWXO))
        return error_new("%s is not private to this user", folder);
    return fd_take(&fd);
}

bool filter_cache_get(const char *folder, const char *key, struct filter *filter)
{
    OWNED_FD int cache = open_private(folder);
    size_t size, key_size = strlen(key), most = BPF_MAXINSNS * sizeof(*filter->code);
    struct header header;
    char *entry = cache < 0
                      ? NULL
                      : file_read(cache, entry_name(key), sizeof(header) + most + key_size, &size);

    if (!entry || size <= sizeof(header) + key_size)
        return false;
    memcpy(&header, entry, sizeof(header));
    char *code = entry + sizeof(header);
    if (header.program_size != size - sizeof(header) - key_size ||
        header.program_hash != hash(code, header.program_size) ||
        memcmp(code + header.program_size, key, key_size) != 0)
        return false;
    *filter = (struct filter){.code = (void *)code,
                              .length = header.program_size / sizeof(*filter->code)};
    return true;
}

static void evict_oldest(int cache)
{
    string_list names;

    while (dir_list(cache, ".", &names) == 0 && names.count >= FILTER_CACHE_ENTRIES) {
        const char *oldest = names.items[0];
        time_t oldest_time = INT64_MAX;

        FOR_EACH(name, names) {
            struct stat status;

            if (fstatat(cache, *name, &status, 0) == 0 && status.st_mtime < oldest_time) {
                oldest = *name;
                oldest_time = status.st_mtime;
            }
        }
        if (dir_remove(cache, oldest) < 0)
            return;
    }
}

void filter_cache_put(const char *folder, const char *key, const struct filter *filter)
{
    OWNED_FD int cache = open_private(folder);
    size_t program_size = filter->length * sizeof(*filter->code), key_size = strlen(key);
    struct header header = {hash(filter->code, program_size), program_size};
    size_t size = sizeof(header) + program_size + key_size;
    char *entry = arena_alloc(size);

    memcpy(mempcpy(mempcpy(entry, &header, sizeof(header)), filter->code, program_size), key,
           key_size);
    if (cache >= 0)
        evict_oldest(cache);
    if (cache < 0 || file_replace(cache, entry_name(key), entry, size, 0600) < 0)
        log_debug("seccomp cache: %s", error_message());
}

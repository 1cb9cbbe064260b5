#include "linux/seccomp_cache.h"

#include <inttypes.h>
#include <seccomp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"

/* Raise this when seccomp_program_compile() makes another program of the same profile. */
enum { COMPILER_REVISION = 3 };

/* An entry is this, the program, and then the whole key: the hash only picks the file's name, so a
 * collision cannot give one profile the program of another. */
struct header {
    uint64_t program_hash, program_size;
};

struct key {
    char *bytes; /* NULL while it is only measured */
    size_t size;
};

/* FNV-1a. */
static uint64_t hash(const void *bytes, size_t size)
{
    uint64_t value = UINT64_C(0xcbf29ce484222325);

    for (size_t i = 0; i < size; i++)
        value = (value ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return value;
}

static void add_bytes(struct key *key, const void *bytes, size_t size)
{
    if (key->bytes)
        memcpy(key->bytes + key->size, bytes, size);
    key->size += size;
}

#define ADD_NUMBERS(key, ...) \
    add_bytes(key, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

/* Everything that affects the program, in binary: encoding it as JSON takes 5% of a start. */
static void add_profile(struct key *key, const struct oci_seccomp *profile)
{
    const struct scmp_version *library = seccomp_version();

    add_bytes(key, AGENTSBX_VERSION, sizeof(AGENTSBX_VERSION));
    ADD_NUMBERS(key, COMPILER_REVISION, library->major, library->minor, library->micro,
                seccomp_arch_native(), profile->default_action, profile->default_errno_ret.set,
                profile->default_errno_ret.value, profile->architectures.count, profile->ordered);
    FOR_EACH(architecture, profile->architectures)
        ADD_NUMBERS(key, *architecture);
    FOR_EACH(rule, profile->syscalls) {
        ADD_NUMBERS(key, rule->action, rule->errno_ret.set, rule->errno_ret.value,
                    rule->names.count, rule->args.count);
        FOR_EACH(name, rule->names)
            add_bytes(key, *name, strlen(*name) + 1);
        FOR_EACH(arg, rule->args)
            ADD_NUMBERS(key, arg->index, arg->op, arg->value, arg->value_two);
    }
}

static struct key key_of(const struct oci_seccomp *profile)
{
    struct key measured = {0};

    add_profile(&measured, profile);
    struct key key = {.bytes = arena_alloc(measured.size)};
    add_profile(&key, profile);
    return key;
}

static const char *entry_name(struct key key)
{
    return arena_printf("%016" PRIx64, hash(key.bytes, key.size));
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

bool seccomp_cache_get(const char *folder, const struct oci_seccomp *profile,
                       struct seccomp_program *filter)
{
    struct key key = key_of(profile);
    OWNED_FD int cache = open_private(folder);
    size_t size, most = BPF_MAXINSNS * sizeof(*filter->code);
    struct header header;
    char *entry = cache < 0
                      ? NULL
                      : file_read(cache, entry_name(key), sizeof(header) + most + key.size, &size);

    if (!entry || size <= sizeof(header) + key.size)
        return false;
    memcpy(&header, entry, sizeof(header));
    char *code = entry + sizeof(header);
    if (header.program_size != size - sizeof(header) - key.size ||
        header.program_hash != hash(code, header.program_size) ||
        memcmp(code + header.program_size, key.bytes, key.size) != 0)
        return false;
    *filter = (struct seccomp_program){.code = (void *)code,
                                       .length = header.program_size / sizeof(*filter->code)};
    return true;
}

static void evict_oldest(int cache)
{
    string_list names;

    while (dir_list(cache, ".", &names) == 0 && names.count >= SECCOMP_CACHE_ENTRIES) {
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

void seccomp_cache_put(const char *folder, const struct oci_seccomp *profile,
                       const struct seccomp_program *filter)
{
    struct key key = key_of(profile);
    OWNED_FD int cache = open_private(folder);
    size_t program_size = filter->length * sizeof(*filter->code);
    struct header header = {hash(filter->code, program_size), program_size};
    size_t size = sizeof(header) + program_size + key.size;
    char *entry = arena_alloc(size);

    memcpy(mempcpy(mempcpy(entry, &header, sizeof(header)), filter->code, program_size), key.bytes,
           key.size);
    if (cache >= 0)
        evict_oldest(cache);
    if (cache < 0 || file_replace(cache, entry_name(key), entry, size, 0600) < 0)
        log_debug("seccomp cache: %s", error_message());
}

/* The initramfs is made at each start, so that the guest's agent is always of this release. Its
 * format is in the kernel's Documentation/driver-api/early-userspace/buffer-format.rst. */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/launcher/microvm/parts.h"

static int pad(int archive)
{
    return fd_write_all(archive, "\0\0\0", (size_t)-lseek(archive, 0, SEEK_CUR) % 4);
}

/* With one link each, the entries need no inode numbers. */
static int add_header(int archive, const char *name, mode_t mode, size_t size)
{
    const char *header = arena_printf("070701%08x%08x%016x%08x%08x%08zx%032x%08zx%08x%s", 0, mode,
                                      0, 1, 0, size, 0, strlen(name) + 1, 0, name);

    return pad(archive) < 0 || fd_write_all(archive, header, strlen(header) + 1) < 0 ? -1
                                                                                     : pad(archive);
}

static int add_bytes(int archive, const char *name, const void *bytes, size_t size)
{
    return add_header(archive, name, S_IFREG | 0400, size) < 0 ? -1
                                                               : fd_write_all(archive, bytes, size);
}

static int add_file(int archive, const char *name, const char *path)
{
    OWNED_FD int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (file < 0 || fstat(file, &status) < 0)
        return error_errno("open %s", path);
    if (add_header(archive, name, S_IFREG | 0500, (size_t)status.st_size) < 0)
        return -1;
    for (off_t at = 0; at < status.st_size;)
        if (sendfile(archive, file, &at, (size_t)(status.st_size - at)) <= 0)
            return error_errno("copy %s", path);
    return 0;
}

static int add_modules(int archive)
{
    string_list names = {0};

    if (dir_list(AT_FDCWD, MICROVM_FILES "/" MICROVM_MODULES, &names) < 0 ||
        add_header(archive, MICROVM_MODULES, S_IFDIR | 0700, 0) < 0)
        return -1;
    FOR_EACH(name, names) {
        const char *path = arena_printf(MICROVM_MODULES "/%s", *name);

        if (add_file(archive, path, arena_printf(MICROVM_FILES "/%s", path)) < 0)
            return -1;
    }
    return 0;
}

/* The runtime puts the addresses that the engine gave the sandbox on the inner loopback. */
static const char *own_addresses(void)
{
    string_list addresses = {0};
    struct ifaddrs *all = NULL;

    getifaddrs(&all);
    for (const struct ifaddrs *at = all; at; at = at->ifa_next) {
        if (!at->ifa_addr || at->ifa_addr->sa_family != AF_INET || !(at->ifa_flags & IFF_LOOPBACK))
            continue;
        const char *text = inet_ntoa(((const struct sockaddr_in *)at->ifa_addr)->sin_addr);

        /* The second is the gateway's own. */
        if (!text_after(text, "127.") && !text_after(text, "198.18."))
            LIST_APPEND(addresses, arena_strdup(text));
    }
    freeifaddrs(all);
    return text_join(addresses, ",");
}

static int add_job(int archive, struct engine_job job)
{
    struct buffer encoded = {0};

    if (mounts_describe(&job) < 0)
        return -1;
    LIST_APPEND(job.settings, (struct pair){MICROVM_OWN_ADDRESSES, own_addresses()});
    engine_job_encode(&job, &encoded);

    int result = add_bytes(archive, MICROVM_JOB, encoded.bytes, encoded.end);
    buffer_free(&encoded);
    return result;
}

int initramfs_make(const struct engine_job *job)
{
    OWNED_FD int archive = memfd_create("initramfs", MFD_CLOEXEC);
    char seed[MICROVM_SEED_SIZE];

    if (archive < 0 || getrandom(seed, sizeof(seed), 0) != sizeof(seed))
        return error_errno("make the guest's initramfs");
    if (add_file(archive, "init", ENGINE_GUEST) < 0 || add_modules(archive) < 0 ||
        add_job(archive, *job) < 0 || add_bytes(archive, MICROVM_SEED, seed, sizeof(seed)) < 0 ||
        add_header(archive, "TRAILER!!!", 0, 0) < 0)
        return error_wrap("make the guest's initramfs");
    return fd_take(&archive);
}

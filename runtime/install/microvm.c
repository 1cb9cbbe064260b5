#include "install/microvm.h"

#include <elf.h>
#include <endian.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/host_program.h"
#include "base/safepath.h"
#include "base/text.h"
#include "engine/microvm.h"
#include "install/host.h"
#include "policy/file.h"

/* Where contrib/setup unpacks one, and where apt installs one. */
#define USUAL_KERNELS "{/usr/local/lib/agentsbx/kernel,}/boot/vmlinuz-*-cloud-amd64"
#define IMAGE_PREFIX "vmlinuz-"

enum { FILE_LIMIT = 256 << 20 };

struct bytes {
    const char *start;
    size_t size;
};

static const struct compressor {
    const char *magic, *program, *package;
} compressors[] = {
    {"\x02\x21\x4c\x18", "lz4", "lz4"},
    {"\xfd"
     "7zXZ",
     "xz", "xz-utils"},
    {"\x28\xb5\x2f\xfd", "zstd", "zstd"},
    {"\x1f\x8b", "gzip", "gzip"},
};

static bool starts_with(struct bytes bytes, const char *magic)
{
    return bytes.size >= strlen(magic) && memcmp(bytes.start, magic, strlen(magic)) == 0;
}

static const char *find_program(const char *name, const char *package)
{
    const char *path = host_program(name);

    if (!path)
        error_new("%s is missing: install %s", name, package);
    return path;
}

static int decompress(const struct compressor *compressor, struct bytes bytes, int out)
{
    const char *program = find_program(compressor->program, compressor->package);
    OWNED_FD int in = memfd_create("compressed", MFD_CLOEXEC);

    if (!program || fd_write_all(in, bytes.start, bytes.size) < 0)
        return -1;
    return lseek(in, 0, SEEK_SET) < 0 ? error_errno("seek")
                                      : host_filter(ARGV(program, "-dc"), in, out);
}

/* Writes an ELF file, which may be compressed. */
static int write_elf(struct bytes bytes, int folder, const char *name)
{
    OWNED_FD int out = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

    if (out < 0)
        return error_errno("write %s", name);
    if (starts_with(bytes, ELFMAG))
        return fd_write_all(out, bytes.start, bytes.size);
    FOR_EACH_IN_ARRAY(compressor, compressors)
        if (starts_with(bytes, compressor->magic))
            return decompress(compressor, bytes, out);
    return error_new("it is not compressed by lz4, xz, zstd or gzip");
}

static uint32_t header_field(struct bytes image, size_t offset)
{
    uint32_t value;

    memcpy(&value, image.start + offset, sizeof(value));
    return le32toh(value);
}

/* qemu enters an unpacked kernel directly, which saves unpacking it at each boot. The offsets are
 * those of the kernel's Documentation/arch/x86/boot.rst. */
static int write_kernel(const char *path, int folder)
{
    enum { SETUP_SECTORS = 0x1f1, MAGIC = 0x202, OFFSET = 0x248, LENGTH = 0x24c, SECTOR = 512 };
    struct bytes image = {0};

    image.start = file_read(AT_FDCWD, path, FILE_LIMIT, &image.size);
    if (!image.start)
        return -1;
    if (image.size < LENGTH + sizeof(uint32_t) || memcmp(image.start + MAGIC, "HdrS", 4) != 0)
        return error_new("%s is not a Linux kernel for x86", path);

    size_t start =
        ((size_t)(uint8_t)image.start[SETUP_SECTORS] + 1) * SECTOR + header_field(image, OFFSET);
    struct bytes payload = {image.start + start, header_field(image, LENGTH)};
    if (payload.size < sizeof(uint32_t) || start + payload.size > image.size)
        return error_new("%s is cut short: get it again", path);
    /* The unpacked size follows, and only in gzip is it a part of the format. */
    if (!starts_with(payload, "\x1f\x8b"))
        payload.size -= sizeof(uint32_t);
    return write_elf(payload, folder, MICROVM_KERNEL) < 0 ? error_wrap("unpack %s", path) : 0;
}

/* In the order of loading. One that is built in has no file. */
static int list_modules(const char *root, const char *release, string_list *paths)
{
    const char *modprobe = find_program("modprobe", "kmod");
    const char *said =
        modprobe ? host_run(ARGV(modprobe, "--config", "/dev/null", "--dirname", root,
                                 "--set-version", release, "--show-depends", "--all", "virtio_mmio",
                                 "virtio_console", "virtiofs", "virtio_net"),
                            NULL)
                 : NULL;

    if (!said)
        return error_wrap("find the kernel's modules");

    string_list lines = text_split(said, "\n");
    FOR_EACH(line, lines) {
        const char *command = text_after(*line, "insmod ");
        const char *suffix = command ? strstr(strrchr(command, '/') ?: command, ".ko") : NULL;

        if (!suffix)
            continue;
        /* Options from the host's own command line may follow. */
        const char *path = arena_copy(command, (size_t)(strchrnul(suffix, ' ') - command));
        if (!text_listed(*paths, path))
            LIST_APPEND(*paths, path);
    }
    return 0;
}

static int write_modules(const char *root, const char *release, int folder)
{
    OWNED_FD int modules = dir_make(folder, MICROVM_MODULES, 0755);
    string_list paths = {0};

    if (modules < 0 || list_modules(root, release, &paths) < 0)
        return -1;
    for (size_t i = 0; i < paths.count; i++) {
        const char *name = basename(arena_strdup(paths.items[i]));
        struct bytes module = {0};

        module.start = file_read(AT_FDCWD, paths.items[i], FILE_LIMIT, &module.size);
        if (!module.start ||
            write_elf(module, modules,
                      arena_printf("%02zu-%.*s.ko", i, (int)strcspn(name, "."), name)) < 0)
            return error_wrap("copy %s", paths.items[i]);
    }
    return 0;
}

static const char *release_of(const char *image)
{
    return text_after(basename(arena_strdup(image)), IMAGE_PREFIX);
}

static const char *newest_kernel(void)
{
    const char *newest = NULL;
    glob_t found = {0};

    glob(USUAL_KERNELS, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!newest || strverscmp(release_of(found.gl_pathv[i]), release_of(newest)) > 0)
            newest = arena_strdup(found.gl_pathv[i]);
    globfree(&found);
    if (!newest)
        error_new("there is no kernel for the guest: run `contrib/setup packages isolation`, or "
                  "name one with --kernel");
    return newest;
}

static int fill(const char *image, const char *draft)
{
    OWNED_FD int folder = open(draft, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const char *root = dirname(dirname(arena_strdup(image)));

    if (folder < 0 || fchmod(folder, 0755) < 0)
        return error_errno("open %s", draft);
    if (write_kernel(image, folder) < 0 || write_modules(root, release_of(image), folder) < 0)
        return -1;
    return syncfs(folder) < 0 ? error_errno("write %s", draft) : 0;
}

/* Anything else in it would be lost with the old files. */
static int check_replaceable(const char *folder)
{
    string_list names = {0};

    if (dir_list(AT_FDCWD, folder, &names) < 0)
        return error_number() == ENOENT ? 0 : -1;
    FOR_EACH(name, names)
        if (!text_equal(*name, MICROVM_KERNEL) && !text_equal(*name, MICROVM_MODULES))
            return error_new("%s holds other files, such as %s: give backends.microvm.guest a "
                             "folder of its own",
                             folder, *name);
    return 0;
}

static int replace(const char *image, const char *folder)
{
    OWNED_FD int parent = dir_make(AT_FDCWD, dirname(arena_strdup(folder)), 0755);
    char *draft = arena_printf("%s.XXXXXX", folder);

    if (parent < 0 || !mkdtemp(draft))
        return error_errno("make %s (run this with sudo)", folder);

    int result = fill(image, draft);
    if (result == 0 && rename(draft, folder) < 0 &&
        renameat2(AT_FDCWD, draft, AT_FDCWD, folder, RENAME_EXCHANGE) < 0)
        result = error_errno("replace %s", folder);

    struct error cause = error_save();
    dir_remove(AT_FDCWD, draft);
    error_restore(&cause);
    return result;
}

static const char *find_folder(const struct policy_sources *sources)
{
    struct policy_file file;

    if (policy_file_read(sources, &file) < 0)
        return NULL;

    const char *folder = string_map_get(file.backends[ISOLATION_MICROVM], MICROVM_FILES_SETTING)
                             ?: MICROVM_FILES_DEFAULT;
    if (*folder == '/')
        return path_clean(folder);
    error_new("backends.microvm.guest of the policy file is \"%.200s\": give an absolute path",
              folder);
    return NULL;
}

int microvm_setup(const struct policy_sources *sources, const char *image)
{
    const char *folder = find_folder(sources);
    const char *given = folder ? image ?: newest_kernel() : NULL;

    if (!given)
        return -1;
    image = realpath(given, arena_alloc(PATH_MAX));
    if (!image)
        return error_errno("--kernel %s", given);
    if (text_empty(release_of(image)))
        return error_new("--kernel takes a file called boot/" IMAGE_PREFIX "RELEASE, with its "
                         "modules in lib/modules/RELEASE beside that folder");
    /* qemu reads them as nobody. */
    umask(022);
    if (check_replaceable(folder) < 0 || replace(image, folder) < 0)
        return -1;
    printf("Wrote the guest's files to %s, from %s\n", text_printable(folder),
           text_printable(image));
    puts("Then try: agentsbx --profile microvm try -- uname -r");
    return 0;
}

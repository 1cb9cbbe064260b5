#include "linux/executable.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"

struct pages {
    char *start;
    size_t size;
};

static struct pages pages_of(const struct dl_phdr_info *program, const ElfW(Phdr) * segment)
{
    size_t page = (size_t)getpagesize(), skipped = segment->p_vaddr % page;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
    char *start = (char *)(program->dlpi_addr + segment->p_vaddr - skipped);

    return (struct pages){start, roundup(skipped + segment->p_filesz, page)};
}

static int remap_code(struct pages pages, const ElfW(Phdr) * segment, int copy)
{
    int access = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    off_t offset = (off_t)(segment->p_offset - segment->p_offset % (size_t)getpagesize());

    return mmap(pages.start, pages.size, access, MAP_PRIVATE | MAP_FIXED, copy, offset) ==
                   MAP_FAILED
               ? -1
               : 0;
}

/* Data has changed since it was loaded, so it moves to memory that belongs to no file. It is copied
 * by hand because AddressSanitizer would object to the gaps between variables. */
__attribute__((no_sanitize("address"))) static int remap_data(struct pages pages)
{
    long *fresh = mmap(NULL, pages.size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

    if (fresh == MAP_FAILED)
        return -1;
    for (size_t i = 0; i < pages.size / sizeof(long); i++)
        fresh[i] = ((volatile long *)pages.start)[i];
    return mremap(fresh, pages.size, pages.size, MREMAP_MAYMOVE | MREMAP_FIXED, pages.start) ==
                   MAP_FAILED
               ? -1
               : 0;
}

static int remap_segment(const struct dl_phdr_info *program, const ElfW(Phdr) * segment, int copy)
{
    struct pages pages = pages_of(program, segment);

    if (segment->p_type == PT_LOAD)
        return segment->p_flags & PF_W ? remap_data(pages) : remap_code(pages, segment, copy);
    /* This comes after the loads, and ends on a page boundary. */
    return segment->p_type == PT_GNU_RELRO ? mprotect(pages.start, pages.size, PROT_READ) : 0;
}

/* The first object is the program itself, and a result other than 0 ends the walk there. */
static int remap_program(struct dl_phdr_info *program, size_t size, void *copy)
{
    (void)size;
    for (size_t i = 0; i < program->dlpi_phnum; i++)
        if (remap_segment(program, &program->dlpi_phdr[i], *(int *)copy) < 0)
            return error_errno("map the sealed runtime");
    return 1;
}

/* The call sets all of these at once, so they are given as they are. */
static int read_layout(struct prctl_mm_map *layout)
{
    const struct {
        size_t field;
        __u64 *value;
    } places[] = {
        {26, &layout->start_code}, {27, &layout->end_code}, {28, &layout->start_stack},
        {45, &layout->start_data}, {46, &layout->end_data}, {47, &layout->start_brk},
        {48, &layout->arg_start},  {49, &layout->arg_end},  {50, &layout->env_start},
        {51, &layout->env_end},
    };
    string_list stat;

    if (process_read_stat(getpid(), &stat) < 0)
        return -1;
    FOR_EACH_IN_ARRAY(place, places) {
        uint64_t value;

        if (process_stat_field(stat, place->field, &value) < 0)
            return -1;
        *place->value = value;
    }
    layout->brk = (uintptr_t)sbrk(0);
    return 0;
}

int executable_replace(int copy)
{
    struct prctl_mm_map layout = {.exe_fd = (uint32_t)copy};

    /* The kernel refuses while any page of the old file is mapped. */
    if (dl_iterate_phdr(remap_program, &copy) < 0 || read_layout(&layout) < 0)
        return -1;
    if (prctl(PR_SET_MM, PR_SET_MM_MAP, &layout, sizeof(layout), 0) < 0)
        return error_errno("replace /proc/self/exe");
    return 0;
}

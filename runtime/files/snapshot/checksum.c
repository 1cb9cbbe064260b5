#include "files/snapshot/checksum.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/arena.h"
#include "base/library.h"
#include "base/list.h"
#include "base/progress.h"

static LAZY(XXH3_128bits);
static LAZY(XXH3_createState);
static LAZY(XXH3_freeState);
static LAZY(XXH3_128bits_reset);
static LAZY(XXH3_128bits_update);
static LAZY(XXH3_128bits_digest);

int checksum_prepare(void)
{
    static const struct library_symbol symbols[] = {
        LAZY_SYMBOL(XXH3_128bits),        LAZY_SYMBOL(XXH3_createState),
        LAZY_SYMBOL(XXH3_freeState),      LAZY_SYMBOL(XXH3_128bits_reset),
        LAZY_SYMBOL(XXH3_128bits_update), LAZY_SYMBOL(XXH3_128bits_digest)};

    return library_load("libxxhash.so.0", "libxxhash0", symbols, ARRAY_SIZE(symbols));
}

static const char *format(XXH128_hash_t sum)
{
    return arena_printf("%016" PRIx64 "%016" PRIx64, sum.high64, sum.low64);
}

const char *checksum_text(const char *text)
{
    return checksum_prepare() < 0 ? NULL : format(lazy_XXH3_128bits(text, strlen(text)));
}

static int feed(XXH3_state_t *state, int file, uint64_t *size)
{
    static char chunk[128 << 10];
    ssize_t got;

    *size = 0;
    lazy_XXH3_128bits_reset(state);
    while ((got = read(file, chunk, sizeof(chunk))) > 0) {
        lazy_XXH3_128bits_update(state, chunk, (size_t)got);
        *size += (uint64_t)got;
        progress_add((uint64_t)got);
    }
    return got < 0 ? error_errno("read") : 0;
}

const char *checksum_file(int file, uint64_t *size)
{
    if (checksum_prepare() < 0)
        return NULL;

    XXH3_state_t *state = lazy_XXH3_createState();
    int result = state ? feed(state, file, size) : error_errno("sum");
    const char *sum = result < 0 ? NULL : format(lazy_XXH3_128bits_digest(state));
    lazy_XXH3_freeState(state);
    return sum;
}

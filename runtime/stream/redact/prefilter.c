#include "stream/redact/prefilter.h"

#include <endian.h>
#include <stdbool.h>
#include <string.h>

#define FIRST_THREE UINT32_C(0xffffff)

static uint32_t first_four(const char *text)
{
    uint32_t word;

    memcpy(&word, text, sizeof(word));
    return le32toh(word);
}

static uint32_t hash(uint32_t word)
{
    return word * UINT32_C(0x9e3779b1) >> (32 - PREFILTER_HASH_BITS);
}

static bool has_hash(const struct prefilter *prefilter, uint32_t word)
{
    return prefilter->hashes[hash(word) / 8] >> hash(word) % 8 & 1;
}

/* Of four bytes of text. `|` spares the branch of `||`. */
static bool is_confirmed(const struct prefilter *prefilter, const char *text)
{
    return (int)has_hash(prefilter, first_four(text)) |
           (int)has_hash(prefilter, first_four(text) & FIRST_THREE);
}

void prefilter_add(struct prefilter *prefilter, const char *prefix)
{
    /* Prefixes that start alike share a bucket, where they raise fewer false alarms. */
    uint8_t bucket = (uint8_t)(1U << (uint8_t)prefix[0] % 8);
    /* The fourth byte of a prefix of three is its NUL. */
    uint32_t bit = hash(first_four(prefix));

    prefilter->hashes[bit / 8] |= (uint8_t)(1U << bit % 8);
    for (size_t i = 0; i < PREFILTER_DEPTH; i++) {
        prefilter->low[i][(uint8_t)prefix[i] & 15] |= bucket;
        prefilter->high[i][(uint8_t)prefix[i] >> 4] |= bucket;
    }
}

static bool may_start(const struct prefilter *prefilter, const char *text, size_t size)
{
    uint8_t buckets = UINT8_MAX;

    for (size_t i = 0; buckets && i < PREFILTER_DEPTH && i < size; i++)
        buckets &=
            prefilter->low[i][(uint8_t)text[i] & 15] & prefilter->high[i][(uint8_t)text[i] >> 4];
    return buckets && (size <= PREFILTER_DEPTH || is_confirmed(prefilter, text));
}

/* skip_blocks is may_start for a vector of offsets at once. It stops at or before a hit. */
#if defined(__x86_64__)
#include <immintrin.h>
#include <sys/platform/x86.h>

#define WITH_AVX2 __attribute__((target("avx2")))

WITH_AVX2 static __m256i look_up(const uint8_t table[16], __m256i nibbles)
{
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)),
                               nibbles & _mm256_set1_epi8(15));
}

WITH_AVX2 static __m256i buckets_at(const struct prefilter *prefilter, const char *text,
                                    size_t depth)
{
    __m256i bytes = _mm256_loadu_si256((const void *)(text + depth));

    return look_up(prefilter->low[depth], bytes) &
           look_up(prefilter->high[depth], _mm256_srli_epi16(bytes, 4));
}

WITH_AVX2 static size_t skip_with_avx2(const struct prefilter *prefilter, const char *text,
                                       size_t at, size_t size)
{
    for (; at + sizeof(__m256i) + PREFILTER_DEPTH <= size; at += sizeof(__m256i)) {
        __m256i buckets = buckets_at(prefilter, text + at, 0) &
                          buckets_at(prefilter, text + at, 1) & buckets_at(prefilter, text + at, 2);
        unsigned hits =
            ~(unsigned)_mm256_movemask_epi8(_mm256_cmpeq_epi8(buckets, _mm256_setzero_si256()));

        for (; hits; hits &= hits - 1)
            if (is_confirmed(prefilter, text + at + __builtin_ctz(hits)))
                return at + (size_t)__builtin_ctz(hits);
    }
    return at;
}

static size_t skip_blocks(const struct prefilter *prefilter, const char *text, size_t at,
                          size_t size)
{
    /* Not __builtin_cpu_supports, whose constructor's CPUID calls slow every start in a VM. */
    return CPU_FEATURE_ACTIVE(AVX2) ? skip_with_avx2(prefilter, text, at, size) : at;
}
#else
static size_t skip_blocks(const struct prefilter *prefilter, const char *text, size_t at,
                          size_t size)
{
    (void)prefilter, (void)text, (void)size;
    return at;
}
#endif

size_t prefilter_find(const struct prefilter *prefilter, const char *text, size_t from, size_t size)
{
    size_t at = skip_blocks(prefilter, text, from, size);

    while (at < size && !may_start(prefilter, text + at, size - at))
        at++;
    return at;
}

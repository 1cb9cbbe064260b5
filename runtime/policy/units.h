/* Numbers as people write them. The parsers take lower-case text without outer spaces, and say only
 * whether it was well formed. What the formatters give (arena memory) parses to the same number. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
#define TIB (UINT64_C(1) << 40)

bool size_parse(const char *text, uint64_t *bytes);
const char *size_format(uint64_t bytes);

/* To the millisecond. */
bool duration_parse(const char *text, uint64_t *nanoseconds);
const char *duration_format(uint64_t nanoseconds);

bool fraction_parse(const char *text, uint64_t *thousandths);
const char *fraction_format(uint64_t thousandths);

bool count_parse(const char *text, uint64_t *count);
const char *count_format(uint64_t count);

#include "policy/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"

enum { MILLIONTHS = 1000000 };

struct unit {
    const char *name;
    uint64_t factor;
};

/* Without floating point, so that 0.1 is exact. Digits past the sixth decimal are dropped. */
struct decimal {
    uint64_t whole, millionths;
};

static bool take_decimal(const char **text, struct decimal *number)
{
    const char *at = *text;

    *number = (struct decimal){0};
    if (!isdigit((unsigned char)at[*at == '.']))
        return false;
    for (; isdigit((unsigned char)*at); at++)
        if (__builtin_mul_overflow(number->whole, 10, &number->whole) ||
            __builtin_add_overflow(number->whole, *at - '0', &number->whole))
            return false;
    if (*at == '.' && isdigit((unsigned char)at[1]))
        for (uint64_t place = MILLIONTHS / 10; isdigit((unsigned char)*++at); place /= 10)
            number->millionths += place * (uint64_t)(*at - '0');
    *text = at + strspn(at, " ");
    return true;
}

static bool scale(struct decimal number, uint64_t factor, uint64_t *result)
{
    return !__builtin_mul_overflow(number.whole, factor, result) &&
           !__builtin_add_overflow(*result, number.millionths * factor / MILLIONTHS, result);
}

static const struct unit size_units[] = {{"TiB", TIB}, {"GiB", GIB}, {"MiB", MIB}, {"KiB", KIB}};

bool size_parse(const char *text, uint64_t *bytes)
{
    struct decimal number;

    if (!take_decimal(&text, &number))
        return false;
    if (!*text || text_equal(text, "b"))
        return !number.millionths && scale(number, 1, bytes);
    const char *rest = text + 1 + (text[1] == 'i');
    FOR_EACH_IN_ARRAY(unit, size_units)
        if (*text == tolower(*unit->name) && (!*rest || text_equal(rest, "b")))
            return scale(number, unit->factor, bytes);
    return false;
}

const char *size_format(uint64_t bytes)
{
    FOR_EACH_IN_ARRAY(unit, size_units)
        if (bytes && bytes % unit->factor == 0)
            return arena_printf("%" PRIu64 "%s", bytes / unit->factor, unit->name);
    return count_format(bytes);
}

enum { MS_PER_SECOND = 1000, MS_PER_MINUTE = 60 * MS_PER_SECOND, MS_PER_HOUR = 60 * MS_PER_MINUTE };

/* One number with its unit. The units of a time run from large to small. */
static bool take_period(const char **text, uint64_t *last_factor, uint64_t *milliseconds)
{
    static const struct unit units[] = {
        {"ms", 1}, {"s", MS_PER_SECOND}, {"m", MS_PER_MINUTE}, {"h", MS_PER_HOUR}};
    struct decimal number;

    if (!take_decimal(text, &number))
        return false;
    if (!**text && *last_factor == UINT64_MAX)
        return scale(number, MS_PER_SECOND, milliseconds);
    FOR_EACH_IN_ARRAY(unit, units) {
        const char *rest = text_after(*text, unit->name);

        if (rest && unit->factor < *last_factor) {
            *text = rest + strspn(rest, " ");
            *last_factor = unit->factor;
            return scale(number, unit->factor, milliseconds);
        }
    }
    return false;
}

bool duration_parse(const char *text, uint64_t *nanoseconds)
{
    uint64_t total = 0, part, last_factor = UINT64_MAX;

    do {
        if (!take_period(&text, &last_factor, &part) || __builtin_add_overflow(total, part, &total))
            return false;
    } while (*text);
    return !__builtin_mul_overflow(total, MILLISECOND, nanoseconds);
}

const char *duration_format(uint64_t nanoseconds)
{
    uint64_t total = nanoseconds / MILLISECOND;
    uint64_t hours = total / MS_PER_HOUR, minutes = total % MS_PER_HOUR / MS_PER_MINUTE;

    if (total < MS_PER_SECOND)
        return arena_printf("%" PRIu64 "ms", total);
    const char *text = hours ? arena_printf("%" PRIu64 "h", hours) : "";
    if (minutes)
        text = arena_printf("%s%" PRIu64 "m", text, minutes);
    if (total % MS_PER_MINUTE)
        text = arena_printf("%s%ss", text, fraction_format(total % MS_PER_MINUTE));
    return text;
}

bool fraction_parse(const char *text, uint64_t *thousandths)
{
    struct decimal number;

    return take_decimal(&text, &number) && !*text && scale(number, 1000, thousandths);
}

const char *fraction_format(uint64_t thousandths)
{
    char *text = arena_printf("%" PRIu64 ".%03" PRIu64, thousandths / 1000, thousandths % 1000);
    char *last = text + strlen(text) - 1;

    while (*last == '0')
        *last-- = '\0';
    if (*last == '.')
        *last = '\0';
    return text;
}

bool count_parse(const char *text, uint64_t *count)
{
    struct decimal number;

    return take_decimal(&text, &number) && !*text && !number.millionths && scale(number, 1, count);
}

const char *count_format(uint64_t count)
{
    return arena_printf("%" PRIu64, count);
}

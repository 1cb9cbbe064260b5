#include "linux/seccomp_shrink.h"

#include <linux/seccomp.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/list.h"

/* The first two fields of seccomp_data. */
enum field { NUMBER, ARCHITECTURE, FIELDS };

/* Values of a field that take one path through the old program. */
struct span {
    uint32_t first, last;
};

/* Values up to `last`, from where the range before it ends, and the place that decides them. */
struct range {
    uint32_t last;
    size_t place;
};

/* Jumps lead only forward, so the new program is written from its end. A place counts from there,
 * and the last instruction's is 1. */
struct shrinker {
    const struct sock_filter *old;
    size_t *copies; /* for each old instruction, its place or 0 */
    LIST(struct sock_filter) reversed;
};

static size_t put(struct shrinker *shrinker, struct sock_filter step)
{
    LIST_APPEND(shrinker->reversed, step);
    return shrinker->reversed.count;
}

/* A way to `place` for the next instruction, which can skip `reach` at most. */
static size_t within(struct shrinker *shrinker, size_t place, size_t reach)
{
    size_t distance = shrinker->reversed.count - place;

    if (distance <= reach)
        return place;
    return put(shrinker, (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, distance));
}

static size_t put_before(struct shrinker *shrinker, struct sock_filter step, size_t next)
{
    within(shrinker, next, 0);
    return put(shrinker, step);
}

static size_t put_test(struct shrinker *shrinker, struct sock_filter test, size_t yes, size_t no)
{
    /* The way to `no` may come between. */
    yes = within(shrinker, yes, UINT8_MAX - 1);
    no = within(shrinker, no, UINT8_MAX);
    test.jt = shrinker->reversed.count - yes;
    test.jf = shrinker->reversed.count - no;
    return put(shrinker, test);
}

/* One of each, so that equal verdicts have equal places. */
static size_t put_verdict(struct shrinker *shrinker, struct sock_filter verdict)
{
    FOR_EACH(step, shrinker->reversed)
        if (step->code == verdict.code && step->k == verdict.k)
            return step - shrinker->reversed.items + 1;
    return put(shrinker, verdict);
}

/* An old instruction, and all that it can lead to. */
static size_t copy(struct shrinker *shrinker, size_t at)
{
    struct sock_filter step = shrinker->old[at];
    size_t *place = &shrinker->copies[at];

    if (*place)
        return *place;
    if (BPF_CLASS(step.code) == BPF_RET)
        return *place = put_verdict(shrinker, step);
    if (BPF_CLASS(step.code) != BPF_JMP)
        return *place = put_before(shrinker, step, copy(shrinker, at + 1));
    if (BPF_OP(step.code) == BPF_JA)
        return *place = copy(shrinker, at + 1 + step.k);

    size_t yes = copy(shrinker, at + 1 + step.jt);
    return *place = put_test(shrinker, step, yes, copy(shrinker, at + 1 + step.jf));
}

/* For the span's first value. It is cut down to the values that compare alike. */
static size_t skipped_by(struct sock_filter test, struct span *span)
{
    if (span->first <= test.k)
        span->last = MIN(span->last, span->first < test.k ? test.k - 1 : test.k);
    if (span->first == test.k)
        return BPF_OP(test.code) == BPF_JGT ? test.jf : test.jt;
    return span->first > test.k && BPF_OP(test.code) != BPF_JEQ ? test.jt : test.jf;
}

static bool is_comparison(uint16_t code)
{
    return code == (BPF_JMP | BPF_JEQ | BPF_K) || code == (BPF_JMP | BPF_JGT | BPF_K) ||
           code == (BPF_JMP | BPF_JGE | BPF_K);
}

/* Runs the old program as far as the two fields decide, and says where it must go on from. */
static size_t follow(const struct sock_filter *old, struct span spans[FIELDS])
{
    struct span *loaded = NULL;
    size_t last_load = 0;

    for (size_t at = 0;; at++) {
        struct sock_filter step = old[at];
        bool loads = step.code == (BPF_LD | BPF_W | BPF_ABS);

        if (step.code == (BPF_RET | BPF_K) || (loads && step.k >= FIELDS * sizeof(uint32_t)))
            return at;
        if (loads) {
            loaded = &spans[step.k / sizeof(uint32_t)];
            last_load = at;
        } else if (step.code == (BPF_JMP | BPF_JA)) {
            at += step.k;
        } else if (loaded && is_comparison(step.code)) {
            at += skipped_by(step, loaded);
        } else {
            return last_load;
        }
    }
}

static size_t put_search(struct shrinker *shrinker, const struct range *ranges, size_t count)
{
    size_t half = count / 2;

    if (count == 1)
        return ranges->place;

    struct sock_filter test = BPF_STMT(BPF_JMP | BPF_JGT | BPF_K, ranges[half - 1].last);
    size_t above = put_search(shrinker, ranges + half, count - half);
    return put_test(shrinker, test, above, put_search(shrinker, ranges, half));
}

/* Code that decides by `field` and then by those below it, for the spans of those above. */
static size_t put_choice(struct shrinker *shrinker, struct span spans[FIELDS], enum field field)
{
    struct sock_filter load = BPF_STMT(BPF_LD | BPF_W | BPF_ABS, field * sizeof(uint32_t));
    LIST(struct range) ranges = {0};
    uint32_t first = 0;

    do {
        spans[field] = (struct span){first, UINT32_MAX};
        size_t place = field == NUMBER ? copy(shrinker, follow(shrinker->old, spans))
                                       : put_choice(shrinker, spans, NUMBER);

        if (ranges.count && ranges.items[ranges.count - 1].place == place)
            ranges.count--;
        LIST_APPEND(ranges, (struct range){spans[field].last, place});
        first = spans[field].last + 1;
    } while (first);

    size_t search = put_search(shrinker, ranges.items, ranges.count);
    return ranges.count == 1 ? search : put_before(shrinker, load, search);
}

struct seccomp_program seccomp_shrink(struct seccomp_program filter)
{
    struct shrinker shrinker = {filter.code, arena_array(filter.length, sizeof(size_t)), {0}};
    struct span spans[FIELDS];

    put_choice(&shrinker, spans, ARCHITECTURE);
    if (shrinker.reversed.count >= filter.length)
        return filter;
    filter.length = shrinker.reversed.count;
    filter.code = arena_array(filter.length, sizeof(*filter.code));
    for (size_t i = 0; i < filter.length; i++)
        filter.code[i] = shrinker.reversed.items[filter.length - 1 - i];
    return filter;
}

/* How the values of each kind of key run from tight to loose. */
#include <stdlib.h>

#include "base/text.h"
#include "policy/allow.h"
#include "policy/ingress.h"
#include "policy/keys.h"

/* Every entry was parsed when it came in, or when the saved policy was loaded. */
static allow_list rules_of(struct setting value)
{
    allow_list rules;

    if (allow_parse_list(value.list, &rules) < 0)
        abort();
    return rules;
}

static struct setting in_both(struct setting left, struct setting right)
{
    struct setting common = {0};

    FOR_EACH(entry, left.list)
        if (text_listed(right.list, *entry))
            LIST_APPEND(common.list, *entry);
    return common;
}

static struct setting in_either(struct setting left, struct setting right)
{
    struct setting all = in_both(left, left);

    FOR_EACH(entry, right.list)
        if (!text_listed(all.list, *entry))
            LIST_APPEND(all.list, *entry);
    return all;
}

static struct setting reached_by_both(struct setting left, struct setting right)
{
    allow_list rules = allow_intersect(rules_of(left), rules_of(right));
    struct setting common = {0};

    FOR_EACH(rule, rules)
        LIST_APPEND(common.list, allow_format(rule));
    return common;
}

/* The entries of `ports` that one of `bound` covers. */
static struct setting covered_ports(struct setting ports, struct setting bound)
{
    struct setting covered = {0};

    FOR_EACH(entry, ports.list)
        FOR_EACH(wide, bound.list)
            if (ingress_covers(*wide, *entry)) {
                LIST_APPEND(covered.list, *entry);
                break;
            }
    return covered;
}

bool key_within(const struct key *key, struct setting value, struct setting bound)
{
    switch (key->kind) {
    case KIND_DESTINATIONS:
        return allow_within(rules_of(value), rules_of(bound));
    case KIND_PORTS:
        return covered_ports(value, bound).list.count == value.list.count;
    case KIND_CREDENTIALS:
        return in_both(value, bound).list.count == value.list.count;
    case KIND_PATTERNS:
        return in_both(bound, value).list.count == bound.list.count;
    case KIND_PROGRAM:
    case KIND_PROXY:
        return text_equal(value.text, bound.text);
    default:
        return value.number <= bound.number;
    }
}

struct setting key_tighter(const struct key *key, struct setting left, struct setting right)
{
    if (key_within(key, left, right))
        return left;
    if (!key_is_list(key) || key_within(key, right, left))
        return right;
    if (key->kind == KIND_DESTINATIONS)
        return reached_by_both(left, right);
    if (key->kind == KIND_PORTS)
        return in_either(covered_ports(left, right), covered_ports(right, left));
    return key->kind == KIND_CREDENTIALS ? in_both(left, right) : in_either(left, right);
}

struct setting key_looser(const struct key *key, struct setting left, struct setting right)
{
    if (key_within(key, right, left))
        return left;
    if (!key_is_list(key) || key_within(key, left, right))
        return right;
    return key->kind == KIND_PATTERNS ? in_both(left, right) : in_either(left, right);
}

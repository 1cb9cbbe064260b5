#include "gateway/search.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"

#define LOOKUP_TIME (5 * SECOND)

/* False if the name is not under the domain. */
static bool strip_domain(const char *name, const char *domain, char stem[HOST_NAME_SIZE])
{
    size_t length = strlen(name), suffix = strlen(domain);

    if (length <= suffix + 1 || name[length - suffix - 1] != '.' ||
        strncasecmp(name + length - suffix, domain, suffix) != 0)
        return false;
    snprintf(stem, HOST_NAME_SIZE, "%.*s", (int)(length - suffix - 1), name);
    return true;
}

static bool allows_under(allow_list rules, const char *stem, const char *domain)
{
    char full[2 * HOST_NAME_SIZE];

    snprintf(full, sizeof(full), "%s.%s", stem, domain);
    return allow_has_name(rules, full);
}

/* Under a wildcard that covers a search domain every stem has a form, so there only one with no dot
 * counts. No entry would spell out the stem "_". */
static bool has_allowed_form(const struct search_list *search, allow_list rules, const char *stem)
{
    FOR_EACH(domain, search->domains)
        if (allows_under(rules, stem, *domain) &&
            !(strchr(stem, '.') && allows_under(rules, "_", *domain)))
            return true;
    return allow_has_name(rules, stem);
}

/* Finds the shortest stem, and gives false if any stem leads to an allowed name. */
static bool find_stem(const struct search_list *search, allow_list rules, const char *name,
                      char shortest[HOST_NAME_SIZE])
{
    char stem[HOST_NAME_SIZE];

    snprintf(shortest, HOST_NAME_SIZE, "%s", name);
    FOR_EACH(domain, search->domains) {
        if (!strip_domain(name, *domain, stem))
            continue;
        if (has_allowed_form(search, rules, stem))
            return false;
        if (strlen(stem) < strlen(shortest))
            memcpy(shortest, stem, strlen(stem) + 1);
    }
    return true;
}

static bool is_form_of(const struct search_list *search, const char *name, const char *meant)
{
    char stem[HOST_NAME_SIZE];

    FOR_EACH(domain, search->domains)
        if (strip_domain(name, *domain, stem) && strcmp(stem, meant) == 0)
            return true;
    return strcmp(name, meant) == 0;
}

static struct search_lookup *find_lookup(struct search_history *history,
                                         const struct search_list *search, const char *name,
                                         int64_t now)
{
    FOR_EACH_IN_ARRAY(lookup, history->lookups)
        if (lookup->time && now - lookup->time < LOOKUP_TIME &&
            (is_form_of(search, name, lookup->stem) || is_form_of(search, name, lookup->first)))
            return lookup;
    return NULL;
}

/* A stem with enough dots would have been asked for as it stands first. One with none says less
 * than the whole name, which is true under either reading. */
static const char *meant_by(const struct search_lookup *lookup, const struct search_list *search)
{
    unsigned dots = 0;

    for (const char *at = lookup->stem; *at; at++)
        dots += *at == '.';
    return dots && dots < search->dots ? lookup->stem : lookup->first;
}

const char *search_meant_name(struct search_history *history, const struct search_list *search,
                              allow_list rules, const struct dns_query *query, int64_t now)
{
    struct search_lookup *lookup = find_lookup(history, search, query->name, now);
    struct search_lookup fresh = {.type = query->type, .time = now};

    /* Only the same opening query again is a new look-up. */
    if (lookup && (lookup->type != query->type || strcmp(lookup->first, query->name) != 0))
        return NULL;
    if (!find_stem(search, rules, query->name, fresh.stem))
        return NULL;
    memcpy(fresh.first, query->name, sizeof(fresh.first));
    lookup = lookup ?: &history->lookups[history->next++ % SEARCH_MEMORY];
    *lookup = fresh;
    return meant_by(lookup, search);
}

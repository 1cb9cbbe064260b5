#include "agent/serve/filter.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"

enum { PAGE_LIMIT = 100, LAST_YEAR = 2200 };

static const char *percent_decode(const char *text, bool plus_is_space)
{
    char *decoded = arena_strdup(text), *next = decoded;

    for (; *text; text++) {
        if (*text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]) &&
            strncmp(text, "%00", 3) != 0) {
            *next++ = (char)strtol((char[]){text[1], text[2], 0}, NULL, 16);
            text += 2;
        } else {
            *next++ = (char)(*text == '+' && plus_is_space ? ' ' : *text);
        }
    }
    *next = '\0';
    return decoded;
}

/* The SDKs encode each key and value, and then make a query of them, which encodes them again. */
static int parse_metadata(const char *text, string_map *metadata)
{
    string_list pairs = text_split(text, "&");

    FOR_EACH(pair, pairs) {
        char *value = arena_strdup(*pair);
        const char *key = strsep(&value, "=");

        if (!value)
            return error_new("metadata: write KEY=VALUE, with & between pairs");
        LIST_APPEND(*metadata, (struct pair){percent_decode(percent_decode(key, true), false),
                                             percent_decode(percent_decode(value, true), false)});
    }
    return 0;
}

static int parse_states(const char *text, struct filter *filter)
{
    string_list states = text_split(text, ",");

    FOR_EACH(state, states) {
        if (text_equal(*state, "running"))
            filter->running = true;
        else if (text_equal(*state, "paused"))
            filter->paused = true;
        else
            return error_new("state: \"%.64s\" is neither running nor paused", *state);
    }
    return 0;
}

static int parse_time(const char *text, int64_t *wall)
{
    struct tm time = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &time);
    int64_t fraction = 0;

    if (rest && *rest == '.')
        for (int64_t unit = SECOND; isdigit((unsigned char)*++rest);)
            fraction += (*rest - '0') * (unit /= 10);
    rest = rest ? strptime(rest, "%z", &time) : NULL;
    if (!rest || *rest || time.tm_year < 0 || time.tm_year + 1900 > LAST_YEAR)
        return error_new("startedAfter: write a time such as 2026-01-31T12:00:00Z");

    int64_t offset = time.tm_gmtoff;
    *wall = (timegm(&time) - offset) * SECOND + fraction;
    return 0;
}

const char *filter_token(const struct lease *last)
{
    return arena_printf("%" PRId64 "_%s", last->started, last->sandbox);
}

static int parse_token(const char *text, struct filter *filter)
{
    char *sandbox = arena_strdup(text);
    const char *started = strsep(&sandbox, "_");

    filter->last_sandbox = sandbox;
    if (!sandbox || text_to_int(started, 0, INT64_MAX, &filter->last_started) < 0)
        return error_new("nextToken: give the X-Next-Token of the page before");
    return 0;
}

static int parse_field(const char *name, const char *value, struct filter *filter)
{
    if (text_equal(name, "metadata"))
        return parse_metadata(value, &filter->metadata);
    if (text_equal(name, "state"))
        return parse_states(value, filter);
    if (text_equal(name, "startedAfter"))
        return parse_time(value, &filter->started_after);
    if (text_equal(name, "nextToken"))
        return parse_token(value, filter);
    if (text_equal(name, "limit"))
        return text_to_int(value, 1, INT32_MAX, &filter->limit) < 0 ? error_wrap("limit") : 0;
    if (text_equal(name, "template"))
        filter->template = value;
    if (text_equal(name, "order") && !(filter->oldest_first = text_equal(value, "asc")) &&
        !text_equal(value, "desc"))
        return error_new("order: \"%.64s\" is neither asc nor desc", value);
    return 0;
}

int filter_parse(const struct http_request *request, struct filter *filter)
{
    /* The first version of the route has no pages, and lists no paused sandbox. */
    bool first_version = text_equal(request->path, "/sandboxes");

    *filter = (struct filter){.limit = first_version ? INT32_MAX : PAGE_LIMIT};
    FOR_EACH(field, request->query)
        if (*field->value && parse_field(field->name, field->value, filter) < 0)
            return -1;
    if (!filter->running && !filter->paused) {
        filter->running = true;
        filter->paused = !first_version;
    }
    return 0;
}

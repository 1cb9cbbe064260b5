#include "proxy/site.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/arena.h"
#include "base/base64.h"
#include "base/text.h"
#include "policy/credentials.h"

#define BASIC "Basic "

struct site *site_find(site_list sites, const char *host, uint16_t port)
{
    FOR_EACH(site, sites)
        if (site->port == port && text_equal(site->host, host))
            return site;
    return NULL;
}

site_list sites_of(string_list entries, string_map headers)
{
    credential_list credentials = credentials_of(entries);
    site_list sites = {0};

    FOR_EACH(credential, credentials) {
        if (!site_find(sites, credential->host, credential->port))
            LIST_APPEND(sites, (struct site){credential->host, .port = credential->port});

        struct site *site = site_find(sites, credential->host, credential->port);
        LIST_APPEND(site->secrets,
                    (struct secret){credential->name, credential_placeholder(credential->name),
                                    .header = string_map_get(headers, credential->name)});
    }
    return sites;
}

void site_set_value(struct site *site, struct secret *secret, const char *value)
{
    if (text_equal(secret->values[0], value))
        return;
    free(secret->values[SECRET_VALUES - 1]);
    memmove(secret->values + 1, secret->values, (SECRET_VALUES - 1) * sizeof(char *));
    secret->values[0] = strdup(value);
    if (!secret->values[0])
        abort();
    spellings_clear(&site->spellings);
    FOR_EACH(each, site->secrets)
        FOR_EACH_IN_ARRAY(known, each->values)
            if (*known)
                spellings_add(&site->spellings, *known);
}

static bool carries(const struct secret *secret, const char *header)
{
    static const char *const usual[] = {"authorization",  "x-api-key",     "api-key",
                                        "x-goog-api-key", "private-token", "x-auth-token"};

    if (secret->header)
        return strcasecmp(header, secret->header) == 0;
    FOR_EACH_IN_ARRAY(name, usual)
        if (strcasecmp(header, *name) == 0)
            return true;
    return false;
}

/* One name may be the start of another, as KEY is of KEY_2. */
static const char *find_placeholder(const char *text, const char *placeholder)
{
    size_t length = strlen(placeholder);

    for (const char *at = text; (at = strstr(at, placeholder)); at++)
        if (!isalnum((unsigned char)at[length]) && at[length] != '_')
            return at;
    return NULL;
}

static const char *fill(const struct site *site, const char *header, const char *text,
                        string_list *used)
{
    FOR_EACH(secret, site->secrets) {
        const char *at =
            carries(secret, header) ? find_placeholder(text, secret->placeholder) : NULL;

        if (!at)
            continue;
        if (!secret->values[0]) {
            error_record(0, "the credential %s has no value", secret->name);
            return NULL;
        }
        text = arena_printf("%.*s%s%s", (int)(at - text), text, secret->values[0],
                            at + strlen(secret->placeholder));
        if (!text_listed(*used, secret->name))
            LIST_APPEND(*used, secret->name);
    }
    return text;
}

const char *site_fill_header(const struct site *site, struct pair field, string_list *used)
{
    size_t size = 0;
    const char *pair = strncasecmp(field.value, BASIC, strlen(BASIC)) == 0
                           ? base64_decode(text_trim(field.value + strlen(BASIC)), &size)
                           : NULL;
    const char *filled = pair && strlen(pair) == size ? fill(site, field.key, pair, used) : pair;

    if (filled == pair)
        return fill(site, field.key, field.value, used);
    return filled ? arena_printf(BASIC "%s", base64_encode(filled, strlen(filled))) : NULL;
}

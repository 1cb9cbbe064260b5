/* The value of `proxy`: an HTTP proxy that the gateway dials through.
 *
 *   http://[USER@]HOST:PORT[,password-file=PATH][,by=address|name][,except=ENTRY,...]
 *
 * No error repeats the URL, which may have a password in it by mistake. */
#pragma once

#include "oci/json.h"
#include "policy/allow.h"

struct upstream {
    const char *host; /* a name in lower case, or an address without brackets */
    uint16_t port;
    const char *user, *password_file; /* both, or neither */
    bool by_name;                     /* the proxy resolves names, and we don't */
    allow_list except;                /* dialled directly */
};

int upstream_parse(const char *text, struct upstream *upstream);
/* The one canonical spelling. Arena memory. */
const char *upstream_format(const struct upstream *upstream);
/* The text for a policy file's object, whose members are "url" and the options. NULL on error. */
const char *upstream_from_object(const struct json *object);

/* "USER:PASSWORD", from the file as it is now, or "" with no user. NULL on error. */
const char *upstream_credentials(const struct upstream *upstream);
/* Whether that would succeed. */
static inline int upstream_check(const struct upstream *upstream)
{
    return upstream_credentials(upstream) ? 0 : -1;
}

#include "agent/serve/signed_url.h"

#include <gnutls/crypto.h>
#include <string.h>

#include "agent/serve/control.h"
#include "agent/serve/key.h"
#include "base/arena.h"
#include "base/base64.h"
#include "base/clock.h"
#include "base/library.h"
#include "base/text.h"

static LAZY(gnutls_hash_fast);

bool signed_url_matches(const struct http_request *request)
{
    return text_equal(request->path, "/files") && http_query(request, "signature");
}

/* "v1_" and the unpadded base 64 of SHA-256(path:operation:user:token[:expiration]). */
static bool is_signed_with(const struct http_request *request, const char *token)
{
    const char *expiration = http_query(request, "signature_expiration");
    const char *text = arena_printf("%s:%s:%s:%s%s%s", http_query(request, "path") ?: "",
                                    text_equal(request->method, "GET") ? "read" : "write",
                                    http_query(request, "username") ?: "", token,
                                    expiration ? ":" : "", expiration ?: "");
    uint8_t hash[32];

    if (lazy_gnutls_hash_fast(GNUTLS_DIG_SHA256, text, strlen(text), hash) < 0)
        return false;

    const char *encoded = base64_encode(hash, sizeof(hash));
    return secret_matches(arena_printf("v1_%.*s", (int)strcspn(encoded, "="), encoded),
                          http_query(request, "signature"));
}

static int deny(const char *why)
{
    error_new("%s", why);
    return error_renumber(EACCES);
}

int signed_url_verify(const struct http_request *request, struct lease *lease)
{
    static const struct library_symbol symbols[] = {LAZY_SYMBOL(gnutls_hash_fast)};
    const char *expiration = http_query(request, "signature_expiration");
    int64_t expires = INT64_MAX;

    /* The signed text has no escapes, so a colon here could move a part of the path. */
    if (strchr(http_query(request, "username") ?: "", ':') ||
        (expiration && text_to_int(expiration, 0, INT64_MAX, &expires) < 0))
        return deny("invalid signature");
    /* libmicrohttpd has loaded it already. */
    if (library_load("libgnutls.so.30", "libgnutls30", symbols, ARRAY_SIZE(symbols)) < 0)
        return -1;

    lease_list leases = leases_list(LEASE_SANDBOX);
    FOR_EACH(signer, leases)
        if (is_signed_with(request, signer->token))
            return expires < clock_wall() / SECOND ? deny("signature is already expired")
                                                   : control_find(signer->id, lease);
    return deny("invalid signature");
}

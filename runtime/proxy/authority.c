#include "proxy/authority.h"

#include <inttypes.h>
#include <openssl/hmac.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "proxy/peer.h"

/* Backdated, for a guest whose clock is behind. A sandbox may have no deadline. */
enum { DAYS_BEFORE = 2, DAYS_AFTER = 3650 };

static const struct site *first_site;
static X509 **leaves; /* in the order of the sites */
static EVP_PKEY *leaf_key;

static EVP_PKEY *derive_key(const char *salt, const char *values)
{
    /* RFC 5915's ECPrivateKey on P-256, with room for the number. */
    unsigned char der[] = {0x30, 0x31, 0x02, 0x01, 0x01, 0x04, 0x20, [39] = 0xa0, 0x0a, 0x06,
                           0x08, 0x2a, 0x86, 0x48, 0xce, 0x3d, 0x03, 0x01,        0x07};
    unsigned char *number = der + 7;
    const unsigned char *start = der;

    if (!salt || !*values)
        return EVP_EC_gen("P-256");
    if (!HMAC(EVP_sha256(), salt, (int)strlen(salt), (const unsigned char *)values, strlen(values),
              number, NULL))
        return NULL;
    /* Below the order of the group. */
    *number &= 0x7f;

    EVP_PKEY *key = d2i_PrivateKey(EVP_PKEY_EC, NULL, &start, sizeof(der));
    OPENSSL_cleanse(der, sizeof(der));
    return key;
}

/* `issuer` is NULL for the authority's own. `extensions` ends with an empty one. */
static X509 *issue(EVP_PKEY *key, X509 *issuer, EVP_PKEY *issuer_key, const struct pair *extensions)
{
    X509 *made = X509_new();
    X509V3_CTX context;
    unsigned char digest[EVP_MAX_MD_SIZE] = {0};
    uint64_t serial, label;
    bool done =
        made && X509_set_pubkey(made, key) && X509_pubkey_digest(made, EVP_sha256(), digest, NULL);

    arc4random_buf(&serial, sizeof(serial));
    /* The same key always gets the same name, by which a client finds it. */
    memcpy(&label, digest, sizeof(label));

    const char *name =
        arena_printf("agentsbx %s %016" PRIx64, issuer ? "proxy" : "sandbox authority", label);
    done = done && X509_set_version(made, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial | 1) &&
           X509_time_adj_ex(X509_getm_notBefore(made), -DAYS_BEFORE, 0, NULL) &&
           X509_time_adj_ex(X509_getm_notAfter(made), DAYS_AFTER, 0, NULL) &&
           X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                                      (const unsigned char *)name, -1, -1, 0) &&
           X509_set_issuer_name(made, X509_get_subject_name(issuer ?: made));

    X509V3_set_ctx(&context, issuer ?: made, made, NULL, NULL, 0);
    for (; done && extensions->key; extensions++) {
        X509_EXTENSION *one = X509V3_EXT_nconf(NULL, &context, extensions->key, extensions->value);

        done = one && X509_add_ext(made, one, -1);
        X509_EXTENSION_free(one);
    }
    if (done && X509_sign(made, issuer_key, EVP_sha256()))
        return made;
    X509_free(made);
    return NULL;
}

static X509 *issue_authority(EVP_PKEY *key, site_list sites)
{
    string_list constraints =
        text_split("critical excluded;IP:0.0.0.0/0.0.0.0 excluded;IP:::/::", " ");

    FOR_EACH(site, sites)
        LIST_APPEND(constraints, arena_printf("permitted;DNS:%s", site->host));
    return issue(key, NULL, key,
                 (struct pair[]){{"basicConstraints", "critical,CA:TRUE,pathlen:0"},
                                 {"keyUsage", "critical,keyCertSign,cRLSign"},
                                 {"subjectKeyIdentifier", "hash"},
                                 {"nameConstraints", text_join(constraints, ",")},
                                 {0}});
}

static X509 *issue_leaf(X509 *authority, EVP_PKEY *key, const struct site *site)
{
    return issue(leaf_key, authority, key,
                 (struct pair[]){{"basicConstraints", "critical,CA:FALSE"},
                                 {"keyUsage", "critical,digitalSignature"},
                                 {"extendedKeyUsage", "serverAuth"},
                                 {"subjectKeyIdentifier", "hash"},
                                 {"authorityKeyIdentifier", "keyid:always"},
                                 {"subjectAltName", arena_printf("DNS:%s", site->host)},
                                 {0}});
}

int authority_create(site_list sites, const char *salt, const char *values,
                     struct root *certificate)
{
    EVP_PKEY *key = derive_key(salt, values);
    X509 *authority = key ? issue_authority(key, sites) : NULL;
    unsigned char *der = NULL;
    int size = authority ? i2d_X509(authority, &der) : -1;
    bool done = size > 0 && (leaf_key = EVP_EC_gen("P-256"));

    first_site = sites.items;
    leaves = arena_array(sites.count, sizeof(X509 *));
    for (size_t i = 0; done && i < sites.count; i++)
        done = (leaves[i] = issue_leaf(authority, key, &sites.items[i]));
    if (done)
        *certificate = (struct root){arena_copy(der, (size_t)size), (size_t)size};
    OPENSSL_free(der);
    X509_free(authority);
    EVP_PKEY_free(key);
    return done ? 0 : tls_error("make the sandbox's certificate authority");
}

bool authority_vouch(SSL *tls, const struct site *site)
{
    SSL_set_accept_state(tls);
    return SSL_use_certificate(tls, leaves[site - first_site]) && SSL_use_PrivateKey(tls, leaf_key);
}

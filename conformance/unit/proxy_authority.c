#include <openssl/ssl.h>

#include "base/text.h"
#include "conformance/unit/test.h"
#include "proxy/authority.h"

/* Whether a client that has only the first authority takes the certificate of a later proxy. */
static bool still_trusts(const char *values, const char *later_salt, const char *later_values)
{
    site_list sites = sites_of(text_split("KEY@api.test", " "), (string_map){0});
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    X509_STORE_CTX *check = X509_STORE_CTX_new();
    X509_STORE *store = X509_STORE_new();
    SSL *tls = SSL_new(context);
    struct root first, later;

    assert_int_equal(authority_create(sites, "salt", values, &first), 0);
    assert_int_equal(authority_create(sites, later_salt, later_values, &later), 0);

    X509 *root = d2i_X509(NULL, &first.der, (long)first.size);
    assert_true(X509_STORE_add_cert(store, root) && authority_vouch(tls, sites.items) &&
                X509_STORE_CTX_init(check, store, SSL_get_certificate(tls), NULL));

    bool trusted = X509_verify_cert(check) == 1;
    X509_STORE_CTX_free(check);
    X509_STORE_free(store);
    X509_free(root);
    SSL_free(tls);
    SSL_CTX_free(context);
    return trusted;
}

TEST(only_the_same_salt_and_values_give_the_same_authority)
{
    assert_true(still_trusts("value", "salt", "value"));
    assert_false(still_trusts("value", "pepper", "value"));
    assert_false(still_trusts("value", "salt", "rotated"));
    assert_false(still_trusts("", "salt", ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_same_salt_and_values_give_the_same_authority),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

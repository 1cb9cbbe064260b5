#include "proxy/roots.h"

#include <endian.h>
#include <openssl/sha.h>
#include <string.h>

#include "base/arena.h"
#include "base/base64.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "proxy/bytes.h"

#define BEGIN "-----BEGIN CERTIFICATE-----"
#define END "-----END CERTIFICATE-----"

enum { FILE_LIMIT = 4 << 20, ROOT_LIMIT = 4096, PEM_LINE = 64, DER_SEQUENCE = 0x30 };

static void add(root_list *roots, struct root root)
{
    FOR_EACH(known, *roots)
        if (known->size == root.size && memcmp(known->der, root.der, root.size) == 0)
            return;
    LIST_APPEND(*roots, root);
}

int roots_read(int fd, root_list *roots)
{
    const char *text = file_read_fd(fd, FILE_LIMIT, NULL);

    if (!text)
        return error_wrap("read a bundle of certificates");
    for (const char *end;
         (text = strstr(text, BEGIN)) && (end = strstr(text += strlen(BEGIN), END)); text = end) {
        string_list lines = text_split(arena_copy(text, (size_t)(end - text)), " \t\r\n");
        struct root root;

        root.der = (const unsigned char *)base64_decode(text_join(lines, ""), &root.size);
        if (root.der && *root.der == DER_SEQUENCE)
            add(roots, root);
        if (roots->count > ROOT_LIMIT)
            return error_new("there are over %d certificates to trust: keep fewer", ROOT_LIMIT);
    }
    return 0;
}

static int write_and_free(int fd, struct bytes *contents, size_t skipped)
{
    int result = fd_write_all(fd, contents->data + skipped, contents->size - skipped);

    bytes_free(contents);
    return result < 0 ? error_wrap("write the certificates to trust") : 0;
}

int roots_write_pem(int fd, root_list roots)
{
    struct bytes text = {0};

    FOR_EACH(root, roots) {
        const char *digits = base64_encode(root->der, root->size);

        bytes_add_text(&text, BEGIN "\n");
        for (size_t size; (size = strnlen(digits, PEM_LINE)); digits += size) {
            bytes_add(&text, digits, size);
            bytes_add_text(&text, "\n");
        }
        bytes_add_text(&text, END "\n");
    }
    return write_and_free(fd, &text, 0);
}

static void add_number(struct bytes *bytes, uint64_t number, size_t size)
{
    number = htobe64(number);
    bytes_add(bytes, (char *)&number + sizeof(number) - size, size);
}

static void add_counted(struct bytes *bytes, const char *text)
{
    add_number(bytes, strlen(text), 2);
    bytes_add_text(bytes, text);
}

/* JKS, since Java trusts a certificate in PKCS#12 only with an attribute that OpenSSL cannot write
 * before 3.2. Its digest covers the password in UTF-16, a fixed phrase, and the file. */
int roots_write_keystore(int fd, root_list roots)
{
    enum { VERSION = 2, TRUSTED_CERTIFICATE = 2 };
    unsigned char digest[SHA_DIGEST_LENGTH];
    struct bytes store = {0};

    for (const char *letter = "changeit"; *letter; letter++)
        add_number(&store, (uint64_t)*letter, 2);
    bytes_add_text(&store, "Mighty Aphrodite");

    size_t start = store.size;
    add_number(&store, 0xFEEDFEED, 4);
    add_number(&store, VERSION, 4);
    add_number(&store, roots.count, 4);
    FOR_EACH(root, roots) {
        add_number(&store, TRUSTED_CERTIFICATE, 4);
        add_counted(&store, arena_printf("root-%td", root - roots.items));
        add_number(&store, 0, 8);
        add_counted(&store, "X.509");
        add_number(&store, root->size, 4);
        bytes_add(&store, root->der, root->size);
    }
    SHA1((const unsigned char *)store.data, store.size, digest);
    bytes_add(&store, digest, sizeof(digest));
    return write_and_free(fd, &store, start);
}

static root_list unparsed;

/* OpenSSL calls this for a subject that the store lacks, and then looks in the store again. */
static int find_by_subject(X509_LOOKUP *lookup, X509_LOOKUP_TYPE type, const X509_NAME *name,
                           X509_OBJECT *found)
{
    const unsigned char *subject;
    size_t size;
    int result = 0;

    if (type != X509_LU_X509 || !X509_NAME_get0_der(name, &subject, &size))
        return 0;
    FOR_EACH(root, unparsed) {
        const unsigned char *der = root->der;
        X509 *certificate =
            memmem(der, root->size, subject, size) ? d2i_X509(NULL, &der, (long)root->size) : NULL;

        if (certificate && X509_NAME_cmp(X509_get_subject_name(certificate), name) == 0 &&
            X509_STORE_add_cert(X509_LOOKUP_get_store(lookup), certificate))
            result = X509_OBJECT_set1_X509(found, certificate);
        X509_free(certificate);
    }
    return result;
}

X509_STORE *roots_store(root_list roots)
{
    X509_LOOKUP_METHOD *method = X509_LOOKUP_meth_new("unparsed roots");
    X509_STORE *store = X509_STORE_new();

    unparsed = roots;
    return method && store && X509_LOOKUP_meth_set_get_by_subject(method, find_by_subject) &&
                   X509_STORE_add_lookup(store, method)
               ? store
               : NULL;
}

/* Lists of certificates to trust. They are kept as DER and not parsed, which for a system's roots
 * would take OpenSSL 3.0 a tenth of a second. */
#pragma once

#include <openssl/x509.h>

#include "base/list.h"

struct root {
    const unsigned char *der;
    size_t size;
};
typedef LIST(struct root) root_list;

/* Adds the certificates of a PEM file that the list lacks, and nothing else that the file holds. */
int roots_read(int fd, root_list *roots);
int roots_write_pem(int fd, root_list roots);
/* For Java. Its password is "changeit", and Java needs none to read it. */
int roots_write_keystore(int fd, root_list roots);
/* A store that parses each root when it is first needed. Call it once. */
X509_STORE *roots_store(root_list roots);

/* The API key, and the other secrets that clients show. The key is read anew for each request, so
 * that the server's own memory, which each parser inherits, never holds it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Writes a new key if the file does not exist. */
int key_file_prepare(const char *path);
/* NULL on error, which never quotes the file. */
const char *key_read(const char *path);

/* That many random hexadecimal digits. */
char *secret_make(size_t digits);
/* In a time that doesn't depend on where they differ. `given` may be NULL. */
bool secret_matches(const char *secret, const char *given);

/* Base 64 with padding, in the arena. */
#pragma once

#include <stddef.h>

char *base64_encode(const void *bytes, size_t size);
/* The bytes with a NUL after them, or NULL with an error. It takes the URL alphabet too. */
char *base64_decode(const char *text, size_t *size);

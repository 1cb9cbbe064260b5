/* XXH3, 128 bits, in hexadecimal. It finds damage; a snapshot's owner can forge it. */
#pragma once

#include <stdint.h>

/* Loads the library, as the others do too. */
int checksum_prepare(void);

/* Arena memory, or NULL. */
const char *checksum_text(const char *text);
/* Of all that is left to read. */
const char *checksum_file(int file, uint64_t *size);

/* A proxy's answer to CONNECT. A pure function of bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { CONNECT_ANSWER_LIMIT = 16 * 1024, CONNECT_INCOMPLETE = 0, CONNECT_MALFORMED = 1 };

/* Its final status, from 200 to 999, or one of the two above. After a 2xx one, `length` is where
 * the server's own bytes begin. */
unsigned connect_answer_parse(const uint8_t *bytes, size_t size, size_t *length);

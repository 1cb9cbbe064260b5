/* Bytes in and out. The same program on the host gives a test its expected bytes. */
#include <stdint.h>
#include <time.h>

#include "payload.h"

VERB(noise, 2, "SIZE SEED (binary bytes that depend on the seed alone)")
{
    static char block[1 << 16];
    uint64_t state = (uint64_t)number(arguments[1]);

    for (size_t left = (size_t)number(arguments[0]); left > 0;) {
        size_t size = left < sizeof(block) ? left : sizeof(block);

        for (size_t at = 0; at < size; at++) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            block[at] = (char)(state >> 56);
        }
        write_all(STDOUT_FILENO, block, size);
        left -= size;
    }
    return 0;
}

VERB(trickle, 2, "BYTES MILLISECONDS (a slow reader: copies input to output at that pace)")
{
    static char block[1 << 16];
    size_t step = (size_t)number(arguments[0]);
    long long pause = number(arguments[1]);
    struct timespec interval = {pause / 1000, pause % 1000 * 1000000};
    ssize_t size;

    do {
        nanosleep(&interval, NULL);
        size = MUST(read(STDIN_FILENO, block, step < sizeof(block) ? step : sizeof(block)));
        write_all(STDOUT_FILENO, block, (size_t)size);
    } while (size > 0);
    return 0;
}

/* bench-load VERB: the benchmark's workloads.
 *   true        exits
 *   idle        waits for ever
 *   emit MIB    writes that much of a build log
 *   drain       reads all its input and prints how many bytes came
 *   syscalls N  makes N rounds of cheap system calls and prints the seconds taken */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static char block[64 << 10];

static int emit(long mebibytes)
{
    static const char *const lines[] = {
        "gcc -O2 -Wall -Iinclude -c src/task_%u.c -o build/task.o\n",
        "2026-03-01T10:15:42Z INFO request_id=%08x GET /api/v1/items?skip=20 200 12ms\n",
        "tests/test_keys.py::test_sha_%u PASSED                                  [ 42%%]\n",
        "  File \"/usr/lib/python3/dist-packages/yaml/scanner.py\", line %u, in fetch_token\n",
    };

    for (unsigned used = 0, line = 0; used < sizeof(block) - 1; line++)
        used += (unsigned)snprintf(block + used, sizeof(block) - used, lines[line % 4],
                                   line * 2654435761U);
    block[sizeof(block) - 1] = '\n';
    for (long left = mebibytes * 16; left > 0; left--)
        if (write(STDOUT_FILENO, block, sizeof(block)) != sizeof(block))
            return 1;
    return 0;
}

static int drain(void)
{
    long long total = 0;

    for (ssize_t got; (got = read(STDIN_FILENO, block, sizeof(block))) > 0;)
        total += got;
    return printf("%lld\n", total) < 0;
}

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int syscalls(long rounds)
{
    double start = now();
    struct stat status;

    for (; rounds > 0; rounds--) {
        int fd = open("/dev/zero", O_RDWR | O_CLOEXEC);

        if (fd < 0 || fstat(fd, &status) < 0 || read(fd, block, 1) != 1 ||
            write(fd, block, 1) != 1 || close(fd) < 0 || getppid() < 0)
            return 1;
    }
    return printf("%f\n", now() - start) < 0;
}

int main(int argc, char **argv)
{
    const char *verb = argc > 1 ? argv[1] : "";
    long amount = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

    if (strcmp(verb, "emit") == 0)
        return emit(amount);
    if (strcmp(verb, "drain") == 0)
        return drain();
    if (strcmp(verb, "syscalls") == 0)
        return syscalls(amount);
    if (strcmp(verb, "idle") == 0)
        return pause();
    return strcmp(verb, "true") != 0;
}

/* Programs that take too much. Each has a bound of its own, in case the sandbox fails to stop it.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

#include "payload.h"

enum { MIB = 1 << 20 };

static _Noreturn void stay(void)
{
    for (;;)
        pause();
}

VERB(bomb, 1, "GENERATIONS (every process forks that often, and stays)")
{
    for (long left = number(arguments[0]); left > 0; left--)
        if (fork() < 0)
            break;
    stay();
}

VERB(hog, 1, "MIB (touches that much memory)")
{
    size_t size = (size_t)number(arguments[0]) * MIB;

    MUST((long)mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
                    -1, 0));
    return 0;
}

VERB(spin, 1, "SECONDS (a busy loop)")
{
    for (time_t end = time(NULL) + number(arguments[0]); time(NULL) < end;)
        continue;
    return 0;
}

VERB(daemon, 0, "(leaves a process behind by setsid and two forks)")
{
    if (MUST(fork()) == 0 && MUST(setsid()) && MUST(fork()) == 0)
        stay();
    return 0;
}

static void write_mebibytes(int fd, long count)
{
    static char block[MIB];

    memset(block, 'x', sizeof(block));
    while (count-- > 0)
        write_all(fd, block, sizeof(block));
}

static void make_small_files(const char *folder, long count, size_t size)
{
    char name[32];

    MUST(mkdir(folder, 0700));
    MUST(chdir(folder));
    while (count-- > 0) {
        snprintf(name, sizeof(name), "%ld", count);
        int fd = MUST(open(name, O_WRONLY | O_CREAT, 0600));

        write_all(fd, "x", size);
        close(fd);
    }
}

static void fill_file(const char *how, const char *path, long mebibytes)
{
    int fd = MUST(open(path, O_RDWR | O_CREAT | O_APPEND, 0600));
    bool mapped = strcmp(how, "mapped") == 0;

    if (mapped || strcmp(how, "deleted") == 0)
        MUST(unlink(path));
    if (strcmp(how, "fallocate") == 0)
        MUST(TEMP_FAILURE_RETRY(fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, mebibytes * MIB)));
    else
        write_mebibytes(fd, mebibytes);
    if (mapped) {
        MUST((long)mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0));
        close(fd);
    }
}

VERB(fill, 3, "write|fallocate|deleted|mapped|small|empty|deep PATH MIB (takes disk, and stays)")
{
    const char *how = arguments[0], *path = arguments[1];
    long mebibytes = number(arguments[2]), blocks = mebibytes * (MIB / 4096);

    if (strcmp(how, "small") == 0 || strcmp(how, "empty") == 0) {
        make_small_files(path, blocks, strcmp(how, "small") == 0);
    } else if (strcmp(how, "deep") == 0) {
        for (; blocks > 0; blocks--, path = "d")
            make_small_files(path, 0, 0);
    } else {
        fill_file(how, path, mebibytes);
    }
    stay();
}

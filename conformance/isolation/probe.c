/* `probe VERB ARGUMENT... [+ VERB ARGUMENT...]...` is the workload of the rows that every isolation
 * has. It is built for Linux and for WASI, so it keeps to what both can do. */
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#ifndef __wasi__
#include <netinet/in.h>
#endif

enum { MIB = 1 << 20 };

static char block[1 << 16];

static long must(long result, const char *what)
{
    if (result >= 0)
        return result;
    fprintf(stderr, "probe: %s: %s\n", what, strerror(errno));
    exit(1);
}

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static void put(int fd, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;)
        done += (size_t)must(write(fd, bytes + done, size - done), "write");
}

static void copy(int from, int to)
{
    for (long size; (size = must(read(from, block, sizeof(block)), "read")) > 0;)
        put(to, block, (size_t)size);
}

static int create(const char *path)
{
    return (int)must(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644), path);
}

static void say(char **words)
{
    dprintf(STDOUT_FILENO, "%s\n", words[0]);
}

static void warn(char **words)
{
    dprintf(STDERR_FILENO, "%s\n", words[0]);
}

static void show_variable(char **words)
{
    dprintf(STDOUT_FILENO, "%s\n", getenv(words[0]) ?: "(unset)");
}

static void leave(char **words)
{
    exit((int)number(words[0]));
}

static void crash(char **words)
{
    (void)words;
    abort();
}

static void echo_input(char **words)
{
    (void)words;
    copy(STDIN_FILENO, STDOUT_FILENO);
}

static void prompt(char **words)
{
    long size;

    dprintf(STDOUT_FILENO, "terminal=%d %s", isatty(STDIN_FILENO) && isatty(STDOUT_FILENO),
            words[0]);
    size = must(read(STDIN_FILENO, block, sizeof(block)), "read");
    dprintf(STDOUT_FILENO, "got %.*s", (int)size, block);
}

static void lines(char **words)
{
    FILE *out = fdopen(STDOUT_FILENO, "w");

    for (long line = 1; line <= number(words[0]); line++)
        fprintf(out, "%ld\n", line);
    fflush(out);
}

static void show_file(char **words)
{
    copy((int)must(open(words[0], O_RDONLY), words[0]), STDOUT_FILENO);
}

static void write_file(char **words)
{
    int fd = create(words[0]);

    put(fd, words[1], strlen(words[1]));
    put(fd, "\n", 1);
    must(close(fd), "close");
}

static void remove_file(char **words)
{
    must(unlink(words[0]), words[0]);
}

static void make_link(char **words)
{
    must(symlink(words[0], words[1]), words[1]);
}

static void fill(char **words)
{
    int fd = create(words[0]);

    memset(block, 'x', sizeof(block));
    for (long left = number(words[1]) * (MIB / (long)sizeof(block)); left > 0; left--)
        put(fd, block, sizeof(block));
    must(fsync(fd), "fsync");
}

static void hog(char **words)
{
    for (long left = number(words[0]); left > 0; left--) {
        volatile char *memory = malloc(MIB);

        must(memory ? 0 : -1, "malloc");
        for (size_t at = 0; at < MIB; at += 4096)
            memory[at] = 1;
    }
}

static void stay(char **words)
{
    (void)words;
    sleep(3600);
}

#ifdef __wasi__
/* A module cannot listen. It is given the socket, after its three streams and its root. */
static int listener(long port)
{
    (void)port;
    return 4;
}
#else
static int listener(long port)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket");

    must(bind(fd, (struct sockaddr *)&address, sizeof(address)), "bind");
    must(listen(fd, 8), "listen");
    return fd;
}
#endif

/* Answers each request with "served", on loopback alone. */
static void serve(char **words)
{
    static const char answer[] = "HTTP/1.0 200 OK\r\nContent-Length: 7\r\n\r\nserved\n";
    int server = listener(number(words[0]));

    dprintf(STDOUT_FILENO, "ready\n");
    for (;;) {
        struct sockaddr_storage peer;
        socklen_t size = sizeof(peer);
        int client = (int)must(accept(server, (struct sockaddr *)&peer, &size), "accept");

        if (read(client, block, sizeof(block)) > 0)
            put(client, answer, strlen(answer));
        close(client);
    }
}

static const struct verb {
    const char *name;
    int words;
    void (*run)(char **words);
} verbs[] = {
    {"say", 1, say},
    {"warn", 1, warn},
    {"env", 1, show_variable},
    {"exit", 1, leave},
    {"abort", 0, crash},
    {"cat", 0, echo_input},
    {"prompt", 1, prompt},
    {"lines", 1, lines},
    {"read", 1, show_file},
    {"write", 2, write_file},
    {"remove", 1, remove_file},
    {"link", 2, make_link},
    {"fill", 2, fill},
    {"hog", 1, hog},
    {"stay", 0, stay},
    {"serve", 1, serve},
};

int main(int argc, char **argv)
{
    const struct verb *end = verbs + sizeof(verbs) / sizeof(*verbs);

    for (int at = 1; at < argc;) {
        const struct verb *verb = verbs;

        while (verb < end && strcmp(verb->name, argv[at]) != 0)
            verb++;
        if (verb == end || at + verb->words >= argc) {
            fprintf(stderr, "probe: bad verb: %s\n", argv[at]);
            return 2;
        }
        verb->run(argv + at + 1);
        at += verb->words + 2;
    }
    return 0;
}

#include "stream/redact_client.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "stream/redact/serve.h"

/* The supervisor waits for each reply. Patterns give up on a chunk within a second. */
enum { PATIENCE_MILLISECONDS = 10000 };

void redact_client_stop(struct redact_client *client)
{
    int status;

    if (!client->pid)
        return;
    fd_close(&client->socket.fd);
    if (kill(client->pid, SIGKILL) == 0)
        process_reap(client->pid, &status);
    client->pid = 0;
}

static int fail(struct redact_client *client)
{
    redact_client_stop(client);
    client->lost = true;
    return -1;
}

static int await_reply(const struct redact_client *client, struct redact_reply *reply)
{
    if (fd_wait_readable(client->socket.fd, PATIENCE_MILLISECONDS) <= 0 ||
        read(client->socket.fd, reply, sizeof(*reply)) != sizeof(*reply) ||
        reply->size > sizeof(client->area->out))
        return error_new("the redactor has died or does not answer");
    return reply->failed ? error_new("%s", (char *)arena_copy(client->area->out, reply->size)) : 0;
}

static int start(struct redact_client *client, string_list texts)
{
    OWNED_FD int store =
        openat(client->state_dir, REDACT_STORE, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    void *area = client->area
                     ?: mmap(NULL, sizeof(*client->area), PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int ends[2];

    if (store < 0 || area == MAP_FAILED ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("prepare the redactor");
    pid_t pid = fork();
    if (pid == 0)
        redact_serve(&(struct redact_job){client->policy, texts, client->has_patterns, ends[1],
                                          store, area});
    fd_close(&ends[1]);
    client->area = area;
    if (pid < 0) {
        fd_close(&ends[0]);
        return error_errno("start the redactor");
    }
    client->pid = pid;
    client->socket.fd = ends[0];
    return await_reply(client, &(struct redact_reply){0});
}

bool redact_client_is_needed(struct redact_client *client)
{
    struct stat store;

    if (fstatat(client->state_dir, REDACT_STORE, &store, 0) == 0)
        client->stored = (uint64_t)store.st_size;
    return client->has_patterns || client->stored;
}

int redact_client_open(struct redact_client *client, const struct policy *policy, string_list texts,
                       int state_dir)
{
    client->policy = policy;
    client->state_dir = state_dir;
    client->has_patterns = policy->redact.count > text_listed(policy->redact, "secrets");
    if (!texts.count)
        return 0;
    if (start(client, texts) < 0)
        return fail(client);
    if (!redact_client_is_needed(client))
        redact_client_stop(client);
    return 0;
}

int redact_client_call(struct redact_client *client, struct redact_request request,
                       const char *bytes, struct redact_reply *reply)
{
    /* A new process would not know what the old one held back of a stream. */
    if (client->lost && request.stream != REDACT_TEXT)
        return error_new("the redactor has died");
    if (!client->pid && start(client, (string_list){0}) < 0)
        return fail(client);
    request.stored = client->stored;
    if (bytes != client->area->in)
        memcpy(client->area->in, bytes, request.size);
    /* If this fails, no reply comes. */
    send(client->socket.fd, &request, sizeof(request), MSG_NOSIGNAL | MSG_DONTWAIT);
    return redact_client_next(client, reply);
}

int redact_client_next(struct redact_client *client, struct redact_reply *reply)
{
    return await_reply(client, reply) < 0 ? fail(client) : 0;
}

int redact_client_bytes(struct redact_client *client, char *bytes, size_t size, uint64_t *count)
{
    struct redact_reply reply;
    size_t sent = 0, received = 0;

    if (!redact_client_is_needed(client))
        return 0;
    /* The reply never overtakes the request, so it can replace it. */
    do {
        struct redact_request request = {REDACT_TEXT, .size = MIN(size - sent, REDACT_CHUNK)};

        request.action = sent + request.size == size ? REDACT_RELEASE : REDACT_WRITE;
        if (redact_client_call(client, request, bytes + sent, &reply) < 0)
            return -1;
        sent += request.size;
        memcpy(bytes + received, client->area->out, MIN(reply.size, sent - received));
        received += MIN(reply.size, sent - received);
    } while (sent < size);
    memset(bytes + received, '*', size - received);
    *count += reply.redactions;
    return 0;
}

int redact_client_texts(struct redact_client *client, string_list texts, string_list *redacted)
{
    *redacted = texts;
    if (!redact_client_is_needed(client))
        return 0;
    /* As the lines of one text. */
    char *lines = text_join(texts, "\n");

    *redacted = (string_list){0};
    if (redact_client_bytes(client, lines, strlen(lines), &(uint64_t){0}) < 0)
        return -1;
    FOR_EACH(text, texts) {
        LIST_APPEND(*redacted, lines);
        lines += strlen(*text);
        *lines++ = '\0';
    }
    return 0;
}

int64_t redact_client_cpu(const struct redact_client *client)
{
    struct timespec used = {0};
    clockid_t clock;

    if (client->pid && clock_getcpuclockid(client->pid, &clock) == 0)
        clock_gettime(clock, &used);
    return used.tv_sec * SECOND + used.tv_nsec;
}

#include "stream/redact/serve.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/text.h"
#include "linux/confine.h"
#include "policy/secrets.h"
#include "stream/redact/discover.h"
#include "stream/redact/pattern.h"
#include "stream/redact/redact.h"

_Static_assert(SECRETS_SIZE_LIMIT + PATTERN_HISTORY <= REDACT_HELD_LIMIT, "a reply must fit");

struct server {
    const struct redact_job *job;
    string_list known; /* as in discover.h */
    uint64_t loaded;   /* bytes of the store that are in `known` */
    struct secrets *secrets;
    struct redactor *redactors[REDACT_STREAMS]; /* each made at its first use */
    struct arena_block *before_text;
    struct redact_reply reply;
};

static int confine(const struct redact_job *job)
{
    /* PCRE2 compiles patterns to machine code, so mmap may ask for PROT_EXEC. */
    static const struct confine_call calls[] = {CONFINE_ANY(read), CONFINE_ANY(write),
                                                CONFINE_ANY(pread64), CONFINE_ANY(mmap)};
    const int kept[] = {job->socket, job->store};

    prctl(PR_SET_NAME, "agentsbx-redact");
    /* This fails only if the limit is lower already. */
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){REDACT_STORE_LIMIT, REDACT_STORE_LIMIT});
    if (fd_close_others(0, kept, ARRAY_SIZE(kept)) < 0 ||
        ((job->has_patterns || secret_may_be_token(text_join(job->texts, " "))) &&
         pattern_load_library() < 0))
        return error_wrap("redact");
    return confine_process(calls, ARRAY_SIZE(calls)) < 0 ? error_wrap("the redactor") : 0;
}

/* The store is a row of strings, each with a NUL. The last may still be being written. */
static int load(struct server *server, uint64_t stored)
{
    if (stored <= server->loaded)
        return 0;
    char *entry = arena_alloc(stored - server->loaded);
    ssize_t size = pread(server->job->store, entry, stored - server->loaded, (off_t)server->loaded);

    if (size < 0)
        return error_errno("redact: read the sandbox's secrets");
    for (char *end = entry + size, *nul; (nul = memchr(entry, '\0', (size_t)(end - entry)));) {
        if (*entry && !text_listed(server->known, entry))
            LIST_APPEND(server->known, entry);
        server->loaded += (uint64_t)(nul + 1 - entry);
        entry = nul + 1;
    }
    return 0;
}

/* Other redactors append too, so it is one write. Its first NUL ends what a full disk cut short. */
static int store(const struct server *server, size_t first)
{
    size_t size = 1;

    for (size_t i = first; i < server->known.count; i++)
        size += strlen(server->known.items[i]) + 1;
    char *entries = arena_alloc(size), *end = entries + 1;
    for (size_t i = first; i < server->known.count; i++)
        end = stpcpy(end, server->known.items[i]) + 1;
    if (fd_write_all(server->job->store, entries, size) < 0)
        return error_wrap("redact: keep the command's secrets in the state folder");
    return 0;
}

static void equip(const struct server *server, enum redact_stream stream)
{
    if (server->redactors[stream] && server->secrets &&
        (stream == REDACT_TEXT || text_listed(server->job->policy->redact, "secrets")))
        redactor_use_secrets(server->redactors[stream], server->secrets);
}

/* Takes in what other commands of the sandbox have stored, and adds the secrets of `texts`. */
static int learn(struct server *server, uint64_t stored, string_list texts)
{
    size_t before = server->known.count;

    if (load(server, stored) < 0)
        return -1;
    size_t first_own = server->known.count;
    if (texts.count && discover_secrets(texts, &server->known) < 0)
        return -1;
    if (server->known.count == before)
        return 0;
    secrets_free(server->secrets);
    server->secrets = secrets_new(server->known);
    if (!server->secrets)
        return -1;
    for (int stream = 0; stream < REDACT_STREAMS; stream++)
        equip(server, stream);
    return server->known.count > first_own ? store(server, first_own) : 0;
}

static void collect(void *context, const char *bytes, size_t size)
{
    struct server *server = context;

    memcpy(server->job->area->out + server->reply.size, bytes, size);
    server->reply.size += size;
}

static void send_reply(const struct server *server, const struct redact_reply *reply)
{
    if (write(server->job->socket, reply, sizeof(*reply)) < 0)
        _exit(0);
}

static int answer(struct server *server, const struct redact_request *request)
{
    struct redactor **redactor = &server->redactors[request->stream];

    /* Not in the middle of a text, whose end releases all that was allocated since its start. */
    if (!server->redactors[REDACT_TEXT]) {
        if (learn(server, request->stored, (string_list){0}) < 0)
            return -1;
        server->before_text = arena_mark();
    }
    if (!*redactor) {
        *redactor = redactor_new(server->job->policy, collect, server);
        if (!*redactor)
            return -1;
        equip(server, request->stream);
    }
    size_t done = 0;
    for (; request->size - done > REDACT_CHUNK; done += REDACT_CHUNK) {
        redactor_write(*redactor, server->job->area->in + done, REDACT_CHUNK);
        send_reply(server, &(struct redact_reply){.size = server->reply.size,
                                                  .has_more = true,
                                                  .redactions = redactor_count(*redactor)});
    }
    redactor_write(*redactor, server->job->area->in + done, request->size - done);
    if (request->action != REDACT_WRITE)
        redactor_release(*redactor, request->action == REDACT_PAUSE);
    server->reply.redactions = redactor_count(*redactor);
    if (request->stream == REDACT_TEXT && request->action == REDACT_RELEASE) {
        redactor_free(*redactor);
        *redactor = NULL;
        arena_release(server->before_text);
    }
    return 0;
}

void redact_serve(const struct redact_job *job)
{
    struct server server = {.job = job};
    struct redact_request request;
    off_t stored = lseek(job->store, 0, SEEK_END);
    int result = confine(job) < 0 ? -1 : learn(&server, (uint64_t)stored, job->texts);

    while (result == 0) {
        send_reply(&server, &server.reply);
        if (read(job->socket, &request, sizeof(request)) != sizeof(request))
            _exit(0);
        server.reply = (struct redact_reply){0};
        result = answer(&server, &request);
    }
    server.reply = (struct redact_reply){.failed = true};
    collect(&server, error_message(), strlen(error_message()));
    _exit(write(job->socket, &server.reply, sizeof(server.reply)) < 0 ? 2 : 1);
}

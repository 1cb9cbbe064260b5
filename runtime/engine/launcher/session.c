#include "engine/launcher/session.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"

enum { NOT_EXECUTABLE = 126, NOT_FOUND = 127 };

static int take_failure(struct session *session, const struct frame *frame)
{
    const char *text = arena_copy(frame->bytes + 1, frame->size - 1);

    snprintf(session->failure, sizeof(session->failure), "%s", text_printable(text));
    session->end.exit_code = *frame->bytes == NOT_FOUND ? NOT_FOUND : NOT_EXECUTABLE;
    session->failed = true;
    return 0;
}

static int take_limits(struct session *session, const struct frame *frame)
{
    struct session_limits limits;

    memcpy(&limits, frame->bytes, sizeof(limits));
    session->refused_forks += limits.refused_forks;
    session->memory_kills += limits.memory_kills;
    return 0;
}

static int take_end(struct session *session, const struct frame *frame)
{
    memcpy(&session->end, frame->bytes, sizeof(session->end));
    return session->end.signal < NSIG ? 0 : error_new("an end by no signal that exists");
}

static const struct allowed_frame {
    int kind;
    enum session_phase in, next;
    size_t least, most;
    int (*take)(struct session *session, const struct frame *frame);
} allowed[] = {
    {SESSION_STARTED, SESSION_OPENING, SESSION_RUNNING, 0, 0, NULL},
    {SESSION_FAILED, SESSION_OPENING, SESSION_OVER, 1, SESSION_TEXT_LIMIT, take_failure},
    {SESSION_LIMITS, SESSION_RUNNING, SESSION_RUNNING, sizeof(struct session_limits),
     sizeof(struct session_limits), take_limits},
    {SESSION_ENDED, SESSION_RUNNING, SESSION_OVER, sizeof(struct session_end),
     sizeof(struct session_end), take_end},
};

static int take_frame(void *context, const struct frame *frame)
{
    struct session *session = context;

    FOR_EACH_IN_ARRAY(rule, allowed) {
        if (rule->kind != frame->kind || rule->in != session->phase || frame->size < rule->least ||
            frame->size > rule->most)
            continue;
        if (rule->take && rule->take(session, frame) < 0)
            return -1;
        session->phase = rule->next;
        /* More data could keep us from ever ending. */
        FOR_EACH_IN_ARRAY(lane, session->link.lanes)
            lane->may_receive &= session->phase != SESSION_OVER;
        return 0;
    }
    return error_new("a frame of kind %d and %zu bytes out of turn", frame->kind, frame->size);
}

void host_session_open(struct session *session, struct loop *loop, int socket)
{
    *session = (struct session){
        .link = {.frame_limit = 1 + SESSION_CHUNK, .handle = take_frame, .context = session}};
    link_open(&session->link, loop, socket);
}

bool host_session_is_done(const struct session *session)
{
    return (session->phase == SESSION_OVER || session->link.closed) &&
           !link_is_writing(&session->link);
}

/* The host's end of a session. It takes the guest's frames only in their order, and keeps of them
 * no more than the members below. */
#pragma once

#include "engine/link.h"

enum session_phase { SESSION_OPENING, SESSION_RUNNING, SESSION_OVER };

struct session {
    struct link link;
    enum session_phase phase;
    bool failed;                          /* it never started, and `failure` says why */
    char failure[SESSION_TEXT_LIMIT];     /* printable */
    struct session_end end;               /* once it is over */
    uint64_t refused_forks, memory_kills; /* the caller takes them away */
};

void host_session_open(struct session *session, struct loop *loop, int socket);
/* Whether nothing more will come of it, and all that came has been written. */
bool host_session_is_done(const struct session *session);

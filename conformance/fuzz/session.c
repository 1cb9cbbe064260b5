/* What a guest that was taken over could send to the launcher of a command. */
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/list.h"
#include "conformance/fuzz/fuzz.h"
#include "engine/launcher/session.h"

static void assert_sound(const struct session *session)
{
    assert(session->end.signal < NSIG || session->phase != SESSION_OVER);
    assert(!session->failed || session->end.exit_code == 126 || session->end.exit_code == 127);
    assert(!strpbrk(session->failure, "\n\r\033") && is_printable_ascii(session->link.complaint));
    FOR_EACH_IN_ARRAY(lane, session->link.lanes)
        assert(buffer_size(&lane->pending) <= SESSION_WINDOW &&
               lane->unacknowledged <= SESSION_WINDOW);
    /* The command's input, and a lane that it doesn't have, take nothing. */
    assert(!session->link.lanes[0].pending.end && !session->link.lanes[3].pending.end);
}

/* The guest has sent these bytes and closed. The command has endless input. */
static void fuzz(const uint8_t *bytes, size_t size, UNUSED const char *text)
{
    struct session session;
    struct loop loop = {0};
    int ends[2];

    assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 &&
           fd_write_all(ends[1], bytes, size) == 0);
    shutdown(ends[1], SHUT_WR);
    host_session_open(&session, &loop, ends[0]);
    link_add_lane(&session.link, 0, open("/dev/zero", O_RDONLY), true, false);
    link_add_lane(&session.link, 1, open("/dev/null", O_WRONLY), false, true);
    link_add_lane(&session.link, 2, open("/dev/full", O_WRONLY), false, true);
    for (link_prepare(&session.link); !host_session_is_done(&session);
         link_prepare(&session.link)) {
        assert(loop_turn(&loop) == 0);
        assert_sound(&session);
    }
    FOR_EACH_IN_ARRAY(lane, session.link.lanes) {
        fd_close(&lane->fd);
        buffer_free(&lane->pending);
    }
    fd_close(&session.link.event.fd);
    buffer_free(&session.link.received);
    buffer_free(&session.link.unsent);
    close(ends[1]);
}

/* A launcher against a guest that breaks the protocol. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "conformance/unit/test.h"
#include "engine/job.h"
#include "engine/launcher/session.h"

static struct session session;
static struct loop loop;
static int guest = -1, output = -1;

/* A running command, whose output nobody reads. */
static void begin(void)
{
    int ends[2], pipes[2];

    fd_close(&guest);
    fd_close(&output);
    loop = (struct loop){0};
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    assert_int_equal(pipe2(pipes, O_NONBLOCK), 0);
    guest = ends[1];
    output = pipes[0];
    host_session_open(&session, &loop, ends[0]);
    link_add_lane(&session.link, 1, pipes[1], false, true);
}

static void say(int kind, const void *bytes, size_t size)
{
    struct buffer frame = {0};

    frame_add(&frame, kind, bytes, size);
    assert_int_equal(fd_write_all(guest, frame.bytes, frame.end), 0);
    buffer_free(&frame);
    while (!session.link.closed && fd_wait_readable(session.link.event.fd, 0) > 0) {
        link_prepare(&session.link);
        assert_int_equal(loop_turn(&loop), 0);
    }
}

static void assert_broken_off(const char *complaint)
{
    assert_true(session.link.malformed);
    assert_non_null(strstr(session.link.complaint, complaint));
    assert_int_not_equal(session.phase, SESSION_OVER);
    buffer_free(&session.link.received);
    buffer_free(&session.link.lanes[1].pending);
}

TEST(data_beyond_the_window_ends_the_session)
{
    char *chunk = arena_alloc(SESSION_CHUNK);
    size_t sent = 0;

    *chunk = 1;
    begin();
    say(SESSION_STARTED, NULL, 0);
    for (; !session.link.closed && sent < (size_t)8 * SESSION_WINDOW; sent += SESSION_CHUNK)
        say(SESSION_DATA, chunk, SESSION_CHUNK);
    assert_in_range(sent, SESSION_WINDOW, 2 * SESSION_WINDOW);
    assert_broken_off("no room");
}

TEST(each_frame_has_its_lane_its_size_and_its_turn)
{
    static const struct session_end end = {0}, odd_end = {.signal = NSIG};
    static const struct {
        int kind;
        const void *bytes;
        size_t size;
        const char *complaint;
    } cases[] = {
        {SESSION_DATA, "\0in", 3, "no room"},
        {SESSION_DATA, "\10x", 2, "no lane"},
        {SESSION_TAKEN, "\1\1\0\0\0", 5, "never sent"},
        {SESSION_EOF, "\1x", 2, "wrong size"},
        {SESSION_STARTED, "", 0, "out of turn"},
        {SESSION_FAILED, "\177x", 2, "out of turn"},
        {SESSION_RUN, "x", 1, "out of turn"},
        {SESSION_ENDED, &end, sizeof(end) - 1, "out of turn"},
        {SESSION_ENDED, &odd_end, sizeof(odd_end), "no signal"},
    };

    FOR_EACH_IN_ARRAY(bad, cases) {
        begin();
        say(SESSION_STARTED, NULL, 0);
        assert_int_equal(session.phase, SESSION_RUNNING);
        say(bad->kind, bad->bytes, bad->size);
        assert_broken_off(bad->complaint);
    }
}

TEST(a_frame_over_the_limit_is_refused_by_its_header)
{
    begin();
    assert_int_equal(fd_write_all(guest, "D\377\377\377\377", 5), 0);
    link_prepare(&session.link);
    assert_int_equal(loop_turn(&loop), 0);
    assert_broken_off("over the limit");
}

TEST(the_text_of_a_failure_stays_one_line)
{
    begin();
    say(SESSION_FAILED, "\0a\nagentsbx: b\033", 15);
    assert_true(session.failed);
    assert_int_equal(session.end.exit_code, 126);
    assert_string_equal(session.failure, "a\\x0aagentsbx: b\\x1b");
    buffer_free(&session.link.received);
}

TEST(a_job_keeps_every_byte_of_its_arguments)
{
    struct oci_process process = {.cwd = "/", .terminal = true};
    struct engine_job job = {"gvisor", .process = &process, .pids = UINT64_MAX}, decoded = {0};
    struct buffer bytes = {0};

    LIST_APPEND(process.args, "\377\177\"\n");
    LIST_APPEND(process.args, "");
    engine_job_encode(&job, &bytes);
    assert_int_equal(engine_job_decode(bytes.bytes, bytes.end, &decoded), 0);
    buffer_free(&bytes);
    assert_int_equal(decoded.process->args.count, 2);
    assert_string_equal(decoded.process->args.items[0], "\377\177\"\n");
    assert_string_equal(decoded.process->args.items[1], "");
    assert_true(decoded.process->terminal && decoded.pids == UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_beyond_the_window_ends_the_session),
        cmocka_unit_test(each_frame_has_its_lane_its_size_and_its_turn),
        cmocka_unit_test(a_frame_over_the_limit_is_refused_by_its_header),
        cmocka_unit_test(the_text_of_a_failure_stays_one_line),
        cmocka_unit_test(a_job_keeps_every_byte_of_its_arguments),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

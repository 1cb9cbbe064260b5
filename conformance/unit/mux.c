/* Both ends of a microVM's serial port, in one process. */
#include <sys/socket.h>
#include <unistd.h>

#include "conformance/unit/test.h"
#include "engine/mux.h"

enum { REFUSED_PORT = 1, TURNS = 64 };

static struct mux host, guest;
static int opened; /* the far end of the guest's newest stream */

static int make_pair(int *other)
{
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    *other = ends[1];
    return ends[0];
}

static int open_stream(const struct mux_open *request)
{
    return request->port == REFUSED_PORT ? -1 : make_pair(&opened);
}

static void settle(void)
{
    for (int turn = 0; turn < TURNS; turn++) {
        assert_int_equal(mux_turn(&host, NULL, 0, 0), 0);
        assert_int_equal(mux_turn(&guest, NULL, 0, 0), 0);
    }
}

static void release(struct mux *mux)
{
    for (size_t i = 0; i < mux->count; i++)
        buffer_free(&mux->streams[i].received);
    buffer_free(&mux->in);
    buffer_free(&mux->out);
}

static void power_on(void)
{
    release(&host);
    release(&guest);
    guest = (struct mux){.open = open_stream};
    host = (struct mux){.port = make_pair(&guest.port)};
}

static void boot(void)
{
    power_on();
    assert_int_equal(mux_announce(&guest), 0);
    settle();
}

static int attach(uint16_t port)
{
    int client;

    mux_attach(&host, make_pair(&client), port);
    settle();
    return client;
}

static void assert_reads(int socket, const char *text)
{
    char bytes[64] = "";

    assert_int_equal(read(socket, bytes, sizeof(bytes) - 1), strlen(text));
    assert_string_equal(bytes, text);
}

TEST(a_stream_from_before_the_boot_waits_for_the_guest)
{
    power_on();
    assert_true(mux_can_attach(&host));
    int client = attach(MUX_SESSION);

    assert_int_equal(write(client, "early", 5), 5);
    close(client);
    settle();
    assert_int_equal(guest.count, 0);
    assert_int_equal(mux_announce(&guest), 0);
    settle();
    assert_reads(opened, "early");
    assert_reads(opened, "");
}

TEST(a_half_closed_stream_still_carries_the_answer)
{
    boot();
    int client = attach(80);

    assert_int_equal(write(client, "question", 8), 8);
    shutdown(client, SHUT_WR);
    settle();
    assert_reads(opened, "question");
    assert_reads(opened, "");
    assert_int_equal(write(opened, "answer", 6), 6);
    close(opened);
    settle();
    assert_reads(client, "answer");
    assert_reads(client, "");
    assert_int_equal(host.count + guest.count, 0);
}

TEST(numbers_are_used_again_after_refusals_and_closes)
{
    boot();
    for (int i = 0; i < 20; i++) {
        int client = attach(i % 2 ? REFUSED_PORT : MUX_SESSION);

        if (i % 2)
            assert_reads(client, "");
        close(client);
        settle();
        if (i % 2 == 0) {
            assert_reads(opened, "");
            close(opened);
        }
        assert_int_equal(host.count + guest.count, 0);
    }
}

TEST(a_stalled_reader_holds_up_no_other_stream_and_loses_nothing)
{
    static char bytes[MUX_CHUNK];
    size_t written = 0, arrived = 0;
    ssize_t size;

    boot();
    int stalled = attach(MUX_SESSION), flood = opened, other = attach(MUX_SESSION);

    for (; (size = write(flood, bytes, sizeof(bytes))) > 0; settle())
        written += (size_t)size;
    assert_in_range(written, MUX_WINDOW, 16 * MUX_WINDOW);
    assert_int_equal(write(opened, "still here", 10), 10);
    close(flood);
    settle();
    assert_reads(other, "still here");
    for (; (size = read(stalled, bytes, sizeof(bytes))) > 0; settle())
        arrived += (size_t)size;
    assert_int_equal(size, 0);
    assert_int_equal(arrived, written);
}

static void assert_breach(int kind, uint16_t number, size_t size, int times, const char *words)
{
    static char bytes[2 * MUX_CHUNK];
    int result = 0;

    boot();
    attach(MUX_SESSION);
    memset(bytes, 1, sizeof(bytes));
    memcpy(bytes, &number, sizeof(number));
    for (int i = 0; i < times; i++)
        frame_add(&guest.out, kind, bytes, sizeof(number) + size);
    for (int turn = 0; turn < TURNS && result == 0; turn++) {
        assert_int_equal(buffer_send(&guest.out, guest.port), 0);
        result = mux_turn(&host, NULL, 0, 0);
    }
    assert_refused(result, words);
    assert_int_equal(error_number(), EPROTO);
}

TEST(a_guest_that_breaks_a_rule_is_refused)
{
    assert_breach(MUX_OPEN, 1, sizeof(struct mux_open), 1, "opened out of turn");
    assert_breach(MUX_DATA, 1, 1, 1, "not open");
    assert_breach(MUX_DATA, MUX_STREAMS, 1, 1, "names no stream");
    assert_breach(MUX_DATA, 0, MUX_CHUNK + 1, 1, "over the limit");
    assert_breach(MUX_DATA, 0, MUX_CHUNK, 40, "overran its window");
    assert_breach(MUX_TAKEN, 0, sizeof(uint32_t), 1, "more was acknowledged");
    assert_breach(MUX_READY, 0, 0, 1, "no known kind");
    assert_breach(MUX_CLOSE, 0, 0, 2, "not open");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_from_before_the_boot_waits_for_the_guest),
        cmocka_unit_test(a_half_closed_stream_still_carries_the_answer),
        cmocka_unit_test(numbers_are_used_again_after_refusals_and_closes),
        cmocka_unit_test(a_stalled_reader_holds_up_no_other_stream_and_loses_nothing),
        cmocka_unit_test(a_guest_that_breaks_a_rule_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

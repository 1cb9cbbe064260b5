/* Both directions of a connection through the credential proxy. A byte 0xff ends what one side
 * says, and the other goes on. */
#include "proxy/exchange.h"
#include "conformance/fuzz/fuzz.h"

#define VALUE "sk-Zq7/xW+9v"

static int refresh(struct site *site)
{
    site_set_value(site, site->secrets.items, VALUE);
    return 0;
}

static void settled(const struct exchange *exchange, UNUSED unsigned status, UNUSED bool refused)
{
    assert(is_printable_ascii(exchange->method.data));
}

static struct site *new_site(void)
{
    static struct secret secret = {"K", "agentsbx-placeholder-K", .header = "authorization"};
    static struct site site = {"api.test", 443, .secrets = {&secret, 1, 0}};

    site.spellings.waits = 0;
    return &site;
}

struct outcome {
    struct bytes to_server, to_client;
    bool refused;
};

/* In pieces of at most `step` bytes. Input that must wait for the other side is dropped. */
static struct outcome converse(const char *text, size_t size, size_t step)
{
    static const struct exchange_events events = {refresh, settled};
    struct outcome outcome = {0};
    struct exchange exchange;
    bool from_client = true;

    exchange_start(&exchange, new_site(), &events);
    for (struct input rest = {text, size}; rest.size && !outcome.refused;) {
        size_t most = step < rest.size ? step : rest.size;
        const char *turn = memchr(rest.at, 0xff, most);
        size_t taken = turn ? (size_t)(turn - rest.at) : most;
        struct input piece = {arena_copy(input_take(&rest, taken + !!turn), taken), taken};

        outcome.refused =
            (from_client ? exchange_from_client(&exchange, &piece, &outcome.to_server)
                         : exchange_from_server(&exchange, &piece, &outcome.to_client)) < 0;
        from_client ^= !!turn;
    }
    if (outcome.refused)
        exchange_refuse(&exchange, error_message(), &outcome.to_client);
    exchange_end(&exchange, &outcome.to_client);
    return outcome;
}

static void check_and_free(struct outcome *outcome, const char *text, size_t size)
{
    const struct bytes *sent = &outcome->to_server, *shown = &outcome->to_client;
    /* A WebSocket frame's own length may spell a part of the value. */
    bool has_frames = shown->size && memmem(shown->data, shown->size, " 101", 4);

    assert(has_frames || !shown->size || !memmem(shown->data, shown->size, VALUE, strlen(VALUE)));
    /* Unless the input spells its start, the value stands only on a line of its own header. */
    for (const char *at = sent->data;
         at && !memchr(text, 'Z', size) &&
         (at = memmem(at, sent->size - (size_t)(at - sent->data), VALUE, strlen(VALUE)));
         at++) {
        const char *line = memrchr(sent->data, '\n', (size_t)(at - sent->data));

        assert(line && strncasecmp(line, "\nauthorization: ", strlen("\nauthorization: ")) == 0);
    }
    bytes_free(&outcome->to_server);
    bytes_free(&outcome->to_client);
}

/* How the writes are split must not change what is refused. */
static void fuzz(UNUSED const uint8_t *bytes, size_t size, const char *text)
{
    struct outcome whole = converse(text, size, size), split = converse(text, size, 1 + size % 7);

    assert(whole.refused == split.refused);
    check_and_free(&whole, text, size);
    check_and_free(&split, text, size);
}

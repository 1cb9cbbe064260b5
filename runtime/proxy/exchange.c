#include "proxy/exchange.h"

#include <string.h>
#include <strings.h>

#include "base/arena.h"
#include "base/text.h"
#include "policy/message.h"
#include "proxy/http.h"

enum {
    SWITCHING_PROTOCOLS = 101,
    FIRST_FINAL_STATUS = 200,
    NO_CONTENT = 204,
    NOT_MODIFIED = 304,
    BAD_REQUEST = 400,
    BAD_GATEWAY = 502,
    HTTPS_PORT = 443,
};

void exchange_start(struct exchange *exchange, struct site *site,
                    const struct exchange_events *events)
{
    *exchange = (struct exchange){site, events, .mask.spellings = &site->spellings};
    exchange->response.body.mask = &exchange->mask;
}

static void settle(struct exchange *exchange, unsigned status, bool refused)
{
    if (exchange->unsettled)
        exchange->events->settled(exchange, status, refused);
    exchange->unsettled = false;
}

static void begin_body(struct direction *direction, enum body_place place, uint64_t length)
{
    direction->body.at = place == BODY_COUNTED && !length ? BODY_DONE : place;
    direction->body.left = length;
    direction->at = direction->body.at == BODY_DONE ? AT_END : AT_BODY;
}

static int relay_body(struct direction *direction, struct input *input, struct bytes *out)
{
    if (body_relay(&direction->body, input, out) < 0)
        return -1;
    if (direction->body.at == BODY_DONE)
        direction->at = AT_END;
    return 0;
}

static void begin_next_if_due(struct exchange *exchange)
{
    if (exchange->request.at != AT_END || exchange->response.at != AT_END)
        return;
    exchange->request.at = exchange->response.at = AT_HEAD;
    mask_reset(&exchange->mask);
}

static bool names_site(const char *host, const struct site *site)
{
    const char *port = text_after(folded(host), site->host);

    if (!port)
        return false;
    port += *port == '.';
    return *port ? text_equal(port, arena_printf(":%u", site->port)) : site->port == HTTPS_PORT;
}

static int check_request(const struct http_head *head, const struct site *site)
{
    static const char *const refused[] = {"TRACE", "TRACK", "CONNECT"};
    string_list hosts = http_values(head, "host"), options = http_words(head, "connection");
    string_list upgrades = http_values(head, "upgrade");

    FOR_EACH_IN_ARRAY(method, refused)
        if (strcasecmp(head->method, *method) == 0)
            return error_new("its method is %s", *method);
    if (*head->target != '/' && !text_equal(head->target, "*"))
        return error_new("its target is not a path");
    if (hosts.count != 1 || !names_site(hosts.items[0], site))
        return error_new("its Host is missing, repeated or another one");
    /* A proxy before the server would drop the header that this names. */
    FOR_EACH(option, options)
        if (http_is_framing(*option))
            return error_new("its Connection names a header that frames it");
    if (upgrades.count && (upgrades.count > 1 || strcasecmp(upgrades.items[0], "websocket") != 0 ||
                           head->chunked || head->length.value))
        return error_new("it asks for an upgrade that is not a WebSocket's");
    return 0;
}

static void set_text(struct bytes *bytes, const char *text, size_t size)
{
    bytes->size = 0;
    bytes_add(bytes, text, size);
}

/* No value can be found in compressed bytes, so the server is asked for none. */
static int write_request(struct exchange *exchange, const struct http_head *head, struct bytes *out)
{
    string_list lines = {0}, used = {0};

    LIST_APPEND(lines, arena_printf("%s %s HTTP/1.%d", head->method, head->target, !head->is_old));
    FOR_EACH(field, head->fields) {
        const char *value = site_fill_header(exchange->site, *field, &used);

        if (!value)
            return -1;
        if (strcasecmp(field->key, "accept-encoding") != 0 &&
            strcasecmp(field->key, "sec-websocket-extensions") != 0)
            LIST_APPEND(lines, arena_printf("%s: %s", field->key, value));
    }
    LIST_APPEND(lines, "Accept-Encoding: identity\r\n\r\n");
    bytes_add_text(out, text_join(lines, "\r\n"));
    bytes_add_text(&exchange->used, text_join(used, ","));
    return 0;
}

static int take_request(struct exchange *exchange, const char *block, struct bytes *out)
{
    struct http_head head;
    int parsed = http_parse_request(block, &head);
    const char *method = head.method ?: "", *target = head.target ?: "";

    set_text(&exchange->method, method, strlen(method));
    set_text(&exchange->path, target, strcspn(target, "?#"));
    set_text(&exchange->used, "", 0);
    exchange->unsettled = head.method;
    if (parsed < 0 || !head.method || check_request(&head, exchange->site) < 0)
        return -1;
    exchange->refusal = BAD_GATEWAY;
    if (exchange->events->refresh(exchange->site) < 0 || write_request(exchange, &head, out) < 0)
        return -1;
    exchange->wants_websocket = http_values(&head, "upgrade").count;
    begin_body(&exchange->request, head.chunked ? BODY_CHUNK_SIZE : BODY_COUNTED,
               head.length.value);
    return 0;
}

static int take_response(struct exchange *exchange, const char *block, struct bytes *out)
{
    struct direction *response = &exchange->response;
    struct http_head head;

    if (http_parse_response(block, &head) < 0)
        return -1;
    if (head.status == SWITCHING_PROTOCOLS) {
        if (!exchange->wants_websocket ||
            !text_equal(text_join(http_words(&head, "upgrade"), ","), "websocket"))
            return error_new("it switches to a protocol that was not asked for");
        begin_body(&exchange->request, BODY_ENDLESS, 0);
        begin_body(response, BODY_FRAME_HEAD, 0);
    } else if (head.status == NO_CONTENT || head.status == NOT_MODIFIED ||
               (head.status >= FIRST_FINAL_STATUS && text_equal(exchange->method.data, "HEAD"))) {
        begin_body(response, BODY_DONE, 0);
    } else if (head.status >= FIRST_FINAL_STATUS) {
        begin_body(response,
                   head.chunked      ? BODY_CHUNK_SIZE
                   : head.length.set ? BODY_COUNTED
                                     : BODY_ENDLESS,
                   head.length.value);
    }
    mask_whole(&exchange->site->spellings, block, strlen(block), out);
    if (response->at != AT_HEAD)
        settle(exchange, head.status, false);
    return 0;
}

static int step(struct exchange *exchange, struct direction *direction, struct input *input,
                struct bytes *out)
{
    bool is_request = direction == &exchange->request;
    int result = direction->at == AT_BODY ? relay_body(direction, input, out)
                                          : http_gather_block(&direction->head, input);

    if (result > 0) {
        /* RFC 9112, 2.2: a client may send an empty line after a body. */
        if (!is_request || direction->head.size > 2)
            result =
                (is_request ? take_request : take_response)(exchange, direction->head.data, out);
        bytes_free(&direction->head);
    }
    begin_next_if_due(exchange);
    return result;
}

bool exchange_awaits_server(const struct exchange *exchange)
{
    return exchange->request.at == AT_END;
}

bool exchange_is_open(const struct exchange *exchange)
{
    return exchange->request.at != AT_HEAD && exchange->response.at != AT_END;
}

int exchange_from_client(struct exchange *exchange, struct input *input, struct bytes *to_server)
{
    while (input->size && !exchange_awaits_server(exchange)) {
        exchange->refusal = BAD_REQUEST;
        if (step(exchange, &exchange->request, input, to_server) < 0)
            return -1;
    }
    return 0;
}

int exchange_from_server(struct exchange *exchange, struct input *input, struct bytes *to_client)
{
    exchange->refusal = BAD_GATEWAY;
    while (input->size && exchange_is_open(exchange))
        if (step(exchange, &exchange->response, input, to_client) < 0)
            return error_wrap("the server's answer");
    return 0;
}

void exchange_refuse(struct exchange *exchange, const char *cause, struct bytes *to_client)
{
    const char *text = arena_printf("agentsbx: refused: %s\n", cause);

    settle(exchange, exchange->refusal, true);
    if (exchange->response.at == AT_HEAD)
        bytes_add_text(to_client, arena_printf("HTTP/1.1 %u %s\r\nContent-Type: text/plain\r\n"
                                               "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
                                               exchange->refusal,
                                               exchange->refusal == BAD_REQUEST ? "Bad Request"
                                                                                : "Bad Gateway",
                                               strlen(text), text));
    exchange->response.body.at = BODY_DONE;
}

void exchange_end(struct exchange *exchange, struct bytes *to_client)
{
    struct bytes *const all[] = {&exchange->request.head,  &exchange->request.body.gathered,
                                 &exchange->response.head, &exchange->response.body.gathered,
                                 &exchange->method,        &exchange->path,
                                 &exchange->used};

    body_end(&exchange->response.body, to_client);
    settle(exchange, 0, false);
    mask_reset(&exchange->mask);
    FOR_EACH_IN_ARRAY(bytes, all)
        bytes_free(*bytes);
}

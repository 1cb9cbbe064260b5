/* The requests and answers of one connection, one pair at a time. It only computes: the caller
 * moves the bytes. */
#pragma once

#include "proxy/body.h"
#include "proxy/site.h"

struct exchange;

struct exchange_events {
    /* Before each request: brings the site's values up to date. */
    int (*refresh)(struct site *site);
    /* Once for each request. `status` is 0 if no answer came. */
    void (*settled)(const struct exchange *exchange, unsigned status, bool refused);
};

struct direction {
    enum { AT_HEAD, AT_BODY, AT_END } at;
    struct bytes head;
    struct body body;
};

struct exchange {
    struct site *site;
    const struct exchange_events *events;
    struct direction request, response;
    struct mask mask;
    struct bytes method, path, used; /* `used` has the names of the credentials, with commas */
    bool unsettled, wants_websocket;
    unsigned refusal; /* the status with which to refuse, after an error */
};

void exchange_start(struct exchange *exchange, struct site *site,
                    const struct exchange_events *events);
/* These take input and add to what goes to the other side. The first leaves input that follows a
 * request until its answer is whole. After an error, call only exchange_refuse and exchange_end. */
int exchange_from_client(struct exchange *exchange, struct input *input, struct bytes *to_server);
int exchange_from_server(struct exchange *exchange, struct input *input, struct bytes *to_client);
bool exchange_awaits_server(const struct exchange *exchange);
/* Whether the server has a request to answer. */
bool exchange_is_open(const struct exchange *exchange);

/* Answers with `cause`, unless an answer has begun. */
void exchange_refuse(struct exchange *exchange, const char *cause, struct bytes *to_client);
/* Once the server sends no more. It frees all, and is safe to repeat. */
void exchange_end(struct exchange *exchange, struct bytes *to_client);

/* Making the far end of a tunnel: resolving a name, trying its addresses in turn, and asking the
 * operator's proxy for those that go through it. */
#pragma once

#include <sys/queue.h>

#include "gateway/names.h"
#include "gateway/poller.h"
#include "gateway/report.h"

/* In place of a socket. DIAL_REFUSED is the policy's doing, and has been reported. */
enum { DIAL_FAILED = -1, DIAL_REFUSED = -2 };

struct dial {
    /* Has the kind, name and port. An outbound one gets the address, and any one the error. */
    struct report *to;
    /* Called once, perhaps before the dial_ call returns. The socket is in the poller. */
    void (*done)(struct dial *dial, int fd);
    /* The dial's own. */
    struct poller_watch watch;
    struct name_waiter waiter;
    struct resolution targets, proxies;
    size_t targets_tried, proxies_tried;
    bool by_name, proxied;
    int64_t answer_due; /* while the proxy has been asked */
    TAILQ_ENTRY(dial) asked;
};

void dial_prepare(struct dial *dial, struct report *to, void (*done)(struct dial *dial, int fd));
void dial_add(struct dial *dial, const struct in6_addr *address);
/* Only those that the name may lead to. */
void dial_add_permitted(struct dial *dial, const struct resolution *resolution);

/* To the addresses that were added, or to a name's. */
void dial_addresses(struct dial *dial);
void dial_name(struct dial *dial, struct name *name);
/* Safe to repeat, and after `done`. */
void dial_cancel(struct dial *dial);
/* Whether the rules, as they are now, permit all that it may yet try. */
bool dial_is_permitted(const struct dial *dial);

/* The milliseconds until dials_advance gives up on a silent proxy, or -1. */
int dials_wait_time(void);
void dials_advance(void);

/* The options of both of a tunnel's sockets. */
void dial_tune(int fd);

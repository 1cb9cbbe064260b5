/* The one client of supervisors' sockets, for commands and for other supervisors. */
#pragma once

#include "supervisor/budget.h"

struct supervisor_address {
    int state_dir;
    struct process_id id;
};

typedef LIST(struct process_id) supervisor_list;

/* The container's supervisor and those of its execs. Some may have died. */
int supervisor_list_all(int state_dir, supervisor_list *supervisors);
/* False once the exec has ended. */
bool supervisor_of_exec(int state_dir, const char *exec_id, struct supervisor_address *to);

/* Sends a request and waits for its answer. `fds` has room for the descriptors that control.h
 * lists for that kind, and gets -1 for those that don't come. */
int supervisor_ask(struct supervisor_address to, struct control_message request, int *fds);
/* The same for a request whose descriptors go the other way. */
int supervisor_offer(struct supervisor_address to, struct control_message request, const int *fds,
                     size_t count);
/* To the supervisors of the other containers in its network namespace, until one accepts. */
bool supervisor_offer_to_neighbours(int state_dir, const char *id, struct control_message request,
                                    const int *fds, size_t count);
int supervisor_ask_budget(struct supervisor_address to, struct budget *budget);

/* To every supervisor of the container, or of all that share its network namespace, but not the
 * caller. Never waits: one that is far behind misses it. */
void supervisor_tell_all(int state_dir, const struct control_message *message);
void supervisor_tell_shared_netns(int state_dir, const struct control_message *message);
/* Fails unless each supervisor that still runs has the message in its queue. */
int supervisor_deliver_to_all(int state_dir, const struct control_message *message);

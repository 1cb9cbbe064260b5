/* The supervisor's end of engine_protocol.h. */
#pragma once

#include "base/loop.h"
#include "oci/schema.h"
#include "supervisor/engine_protocol.h"

struct supervisor;

struct engine_watch {
    struct event reports;
    optional_uint cpu, peak_memory;
    bool failed, lost, out_of_memory, network_tried, told_of_limits;
    bool ended;
    char cause[sizeof(((struct engine_report *)0)->text)]; /* if it has failed or was lost */
};

/* Takes the socket. */
void engine_watch(struct supervisor *supervisor, int socket);
/* Does nothing where there is no guest. */
void engine_order(const struct supervisor *supervisor, enum engine_kind kind, uint64_t value);
/* Once the launcher has ended: reads its last reports. */
void engine_catch_up(struct supervisor *supervisor);
/* After limits_conclude, since running out of memory explains a loss better. */
void engine_explain(struct supervisor *supervisor);
/* The members of the record that rest on the guest's word. */
string_list engine_self_reported(const struct supervisor *supervisor);

/* For a command, which has the keeper's root. Each sends a struct engine_connect to the launcher.
 * The first returns the stream, or -1 if nothing listens at that path. */
int engine_connect(int root, const char *path);
void engine_signal(int root, const char *path, int signal);
/* False unless the guest says yes. */
bool engine_ask(int root, enum engine_request_kind question);

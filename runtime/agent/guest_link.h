/* Running the guest program (guest/protocol.h) in a sandbox. The workload can take it over, so all
 * that it sends is hostile. */
#pragma once

#include <sys/stat.h>

#include "agent/command.h"
#include "agent/envelope.h"
#include "agent/guest/protocol.h"

struct guest_link {
    pid_t call;
    int to, from, errors;
};

/* The command's `args` are the verb and its operands. */
int guest_start(struct guest_link *link, const char *id, struct sandbox_command command);
/* 1 with a message in the arena, 0 once the guest is done, or -1 with its error and errno. After 0
 * or -1 the link is closed. */
int guest_next(struct guest_link *link, struct envelope *message);
/* Ends the guest's input, on which it undoes a file that is half written, and waits for it. */
void guest_close(struct guest_link *link);

struct file_entry {
    const char *path, *event, *name;
    bool exists; /* the rest is set only then */
    mode_t mode, target_mode;
    int64_t size, modified;
    const char *owner, *group, *target;
    string_list metadata; /* a key, its value, and so on */
};

int file_entry_parse(const struct envelope *message, struct file_entry *entry);

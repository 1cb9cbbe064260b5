#include "cli/command.h"

/* In the order of the help. */
#define COMMANDS(EACH) \
    EACH(try) \
    EACH(mcp) \
    EACH(serve) \
    EACH(cell) \
    EACH(result) \
    EACH(logs) \
    EACH(explain) \
    EACH(isolations) \
    EACH(setup) \
    EACH(doctor) \
    EACH(create) \
    EACH(start) \
    EACH(run) \
    EACH(exec) \
    EACH(state) \
    EACH(list) \
    EACH(ps) \
    EACH(kill) \
    EACH(pause) \
    EACH(resume) \
    EACH(suspend) \
    EACH(checkpoint) \
    EACH(restore) \
    EACH(update) \
    EACH(events) \
    EACH(delete) \
    EACH(cp) \
    EACH(diff) \
    EACH(apply) \
    EACH(discard) \
    EACH(drafts) \
    EACH(snapshot) \
    EACH(rollback) \
    EACH(fork) \
    EACH(snapshots) \
    EACH(images) \
    EACH(spec) \
    EACH(features) \
    EACH(cell_link)

#define DECLARE(name) extern const struct command command_##name;
#define POINT_TO(name) &command_##name,

COMMANDS(DECLARE)

const struct command *const commands[] = {COMMANDS(POINT_TO) NULL};

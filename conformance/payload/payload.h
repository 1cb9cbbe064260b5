/* `payload VERB ARGUMENT...` does inside a container what busybox cannot. Each file here holds a
 * group of verbs, and a new file needs no other change. */
#pragma once

#include "conformance/tools/tool.h"

struct verb {
    const char *name, *usage;
    int least_arguments;
    int (*run)(char **arguments);
    struct verb *next;
};

void verb_register(struct verb *verb);

/* `VERB(name, 1, "USAGE") { ... }` gets `arguments`, which end with NULL, and returns an exit code.
 */
#define VERB(name, least_arguments, usage) \
    static int verb_##name(char **arguments); \
    __attribute__((constructor)) static void register_##name(void) \
    { \
        static struct verb verb = {#name, usage, least_arguments, verb_##name, NULL}; \
        verb_register(&verb); \
    } \
    static int verb_##name(__attribute__((unused)) char **arguments)

/* "ok", or errno's name, such as "EPERM", if the result is negative. */
const char *outcome(long result);

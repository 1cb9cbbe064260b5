/* One request to CRIU, through libcriu. We start the `criu` program ourselves, since libcriu could
 * not put it in a cgroup or a namespace. */
#pragma once

#include "checkpoint/checkpoint.h"
#include "checkpoint/libcriu.h"

#define CRIU_DECLARE(function, type) extern typeof(type) *lazy_##function;
LIBCRIU_FUNCTIONS(CRIU_DECLARE)

/* The keys of the external namespaces. */
#define CRIU_OUTER_NETWORK "outer-network"
#define CRIU_INNER_NETWORK "inner-network"
#define CRIU_SHARED_PIDS "shared-pids"

struct criu_request {
    /* Where the program runs: in this cgroup, if any, and wherever `prepare` takes it. */
    const struct cgroup *cgroup;
    bool own_mounts;
    int (*prepare)(void *context);
    /* Called at each of CRIU's stages. `root` is the first process, where CRIU tells it. */
    int (*on_stage)(void *context, const char *stage, pid_t root);
    void *context;

    const char *log;
    int work;
    bool lazy_pages;
    LIST(int) inherited;
};

/* Loads the library, and checks that the program is there and that we may use it. */
int criu_find(void);

/* The steps, in order. Between the first two, the caller sets options of its own. */
int criu_begin(struct criu_request *request, int images, const char *log,
               const struct criu_settings *settings);
int criu_perform(struct criu_request *request, int (*operation)(void));
void criu_end(struct criu_request *request);

/* Gives the program a copy of a descriptor: for what it knows by that key, or just to hold. */
int criu_inherit(struct criu_request *request, int fd, const char *key);

/* The operations of the spec, and runc's additions. */
#pragma once

#include "backend/backend.h"
#include "container/bundle.h"
#include "container/container.h"
#include "policy/update.h"

struct create_options {
    struct launch_options launch;
    bool no_pivot, no_new_keyring;
    struct volume_request volumes;
    /* From a snapshot or checkpoint, or NULL. */
    const struct json *policy;     /* in place of what the operator says now */
    FILE *saved_layer;             /* what layer_save wrote */
    const char *origin;            /* see struct state */
    const struct json *budget;     /* what container_budget gave */
    const struct backend *backend; /* in place of the native one */
    const char *created;           /* of the sandbox that this one continues */
    /* Each may be NULL. Called before the first hook, and when the launch is ready. */
    int (*before_hooks)(void *context), (*when_ready)(void *context);
    void *context;
};

static inline const struct backend *container_backend(const struct create_options *options)
{
    return options->backend ?: &native_backend;
}

/* On a container just claimed. After a failure, nothing of it is left. */
int container_create(struct container *container, const struct bundle *bundle,
                     const struct create_options *options, struct launched *launched);

/* With the config loaded and the lock held, which it releases. If the start itself fails, the
 * container is destroyed. `notify` gets a socket for notify_forward, or -1. */
int container_start(struct container *container, int *notify);
/* For a command that then leaves: waits until the service says that it is ready, or ends. */
int container_await_ready(const struct container *container, int notify);

struct exec_options {
    struct launch_options launch;
    const char *id;      /* from record_new_exec_id */
    string_list cgroups; /* [CONTROLLERS:]PATH */
    const char *notice;  /* for the command, or NULL */
    bool ignore_paused;
};

/* Whether it takes no more execs, though its first process may not have gone yet. */
bool container_is_stopping(const struct container *container);
/* With the config loaded and a shared lock, which it releases. */
int container_exec(struct container *container, struct oci_process *process,
                   const struct exec_options *options, struct launched *launched);

int container_signal(const struct container *container, int signal, bool all);
/* SIGKILL to all that it has, if anything. Its output is written first. */
int container_kill(const struct container *container);
/* What a running one has used of its time and output, or NULL. */
struct json *container_budget(const struct container *container);
int container_pause(const struct container *container);
int container_resume(const struct container *container);
/* With the lock held. Changes only what is set. */
int container_update(struct container *container, struct oci_resources *resources,
                     const struct oci_intel_rdt *rdt);
/* With the lock held. Each setting is KEY=VALUE. Returns once they hold. */
int container_update_policy(struct container *container, string_list settings);
/* policy_update, as far as the policy's isolation can enforce the result. */
int container_change_policy(struct policy *policy, string_list settings, enum update_target target);
/* At which the sleeper of a persistent sandbox reads the stored plan again. */
#define SLEEPER_RELOAD_SIGNAL SIGHUP

int container_delete(const struct runtime *runtime, const char *id, bool force);
/* With the state loaded and the lock held: removes all of a container, running or not. */
int container_destroy(struct container *container);
/* The same after a failure, whose error it keeps. Returns -1. */
int container_discard(struct container *container);

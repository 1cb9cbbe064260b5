/* The child process that reads a draft's files, and the git that it runs. */
#pragma once

#include "files/draft/store.h"

enum worker_user { WORKER_NOBODY, WORKER_OWNER };

/* Runs `work` in a child that is that user, or under a rootless runtime the caller. Its only
 * capability is to read files whatever their mode. It outlives the caller's death, and signals to
 * the caller's group, so that it can clean up. */
int worker_run(const struct draft *draft, enum worker_user user, int (*work)(void *context),
               void *context);
/* In the worker. */
bool worker_is_orphaned(void);
/* In the owner's: a path to the git folder of the host's repository, or NULL if it has none. */
const char *worker_git_folder(void);

/* Makes a bare repository in a temporary folder, which goes when the worker ends. */
const char *git_make_scratch(const char *object_format);

/* Starts git with no capability, no hook, and no settings but the repository's. -1 for `in` or
 * `out` is /dev/null. git_finish makes the last thing that it printed the error. */
struct git {
    pid_t pid;
    int errors;
    bool may_lose_reader; /* as to `head` */
};

int git_start(struct git *git, const char *git_folder, const char *const *arguments, int in,
              int out);
int git_finish(struct git *git);
/* Both of them. Returns the output without the white space around it, or NULL. */
char *git_output(const char *git_folder, const char *const *arguments);
#define GIT_ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

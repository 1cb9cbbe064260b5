/* A function run in a child, for work that changes the process for good, such as joining a user
 * namespace. Its error becomes the caller's. */
#pragma once

#include <sys/types.h>

struct task {
    pid_t pid;
    int report;
};

int task_start(struct task *task, int (*work)(void *context), void *context);
int task_finish(struct task *task);

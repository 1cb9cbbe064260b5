/* Enforces `disk` over all that a sandbox can write to. docs/limits.md has the method. */
#pragma once

#include "base/loop.h"
#include "supervisor/disk/measure.h"

struct supervisor;

struct disk_watch {
    struct writable_mounts mounts;
    struct event tick;
    struct event measured; /* the child's answer. In an exec's supervisor, `verdict` */
    pid_t child;           /* that measures, or 0 */
    enum measure_kind kind;
    int verdict[2]; /* for the execs that end during a deciding measurement */
    bool ending;

    struct disk_usage usage;
    struct space last_tick;
    int64_t decided; /* the sandbox's total at the last deciding measurement */
    int64_t rise;    /* the most that it can have added since, on shared file systems */
    int64_t churn;   /* by how much they went up and down since any measurement */
    uint64_t cpu, cpu_at_decision;
    int64_t began; /* the last measurement, or else the watch */
    int64_t rest_until;
    int64_t recheck_at; /* when a deciding measurement is due whatever the samples say, or 0 */
    bool suspected;     /* of holding too much in deleted files that we cannot see */
};

/* From `create` on, since an exec can come before the start. */
int disk_watch(struct supervisor *supervisor);
/* False while a measurement is under way or still due, though the sandbox writes no more. */
bool disk_may_rest(const struct supervisor *supervisor);
/* Ends the command with the reason `disk`. */
void disk_stop(struct supervisor *supervisor);
/* For an exec that ends: samples now, and answers with `verdict` if there is one to wait for. */
void disk_answer(struct supervisor *supervisor, int answer);
/* After the workload's end: false until what it wrote last has been checked. Changes the reason
 * to `disk` if that was too much. */
bool disk_settled(struct supervisor *supervisor);

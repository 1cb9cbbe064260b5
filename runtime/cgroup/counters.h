/* Control files as the JSON of `events`. A NULL folder or a missing file reads as empty. */
#pragma once

#include "cgroup/tree.h"

/* A line of a file, in words. */
typedef LIST(string_list) word_table;
word_table counters_table(const char *folder, const char *file);
uint64_t counters_number(const char *folder, const char *file, const char *key);

/* runc leaves most members out when they are zero or empty. */
void counters_set(struct json *object, const char *key, uint64_t number);
void counters_set_filled(struct json *object, const char *key, struct json *value);

struct memory_counters {
    uint64_t limit, usage, max, failures;
};

struct json *counters_memory(struct memory_counters counters);
/* The lines "KEY NUMBER" of a file, as an object. */
struct json *counters_object(const char *folder, const char *file);
/* `device` is MAJOR:MINOR. */
struct json *counters_device(const char *device, const char *operation, const char *number);
/* The sizes of huge page that a folder has files for: 2MB, 1GB. */
string_list counters_page_sizes(const char *folder, const char *suffix);

/* Each fills in cpu, memory, blkio and hugetlb, which `stats` already has. */
void stats_v1(const struct cgroup *cgroup, struct json *stats);
void stats_v2(const char *folder, struct json *stats);

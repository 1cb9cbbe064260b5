/* The parts of the guest program. protocol.h describes the verbs. */
#pragma once

#include <pwd.h>

#include "agent/envelope.h"
#include "agent/guest/protocol.h"

/* Absolute, with ~ expanded and no ".", ".." or doubled slash. NULL on error. */
const char *guest_path(const char *path);
const char *guest_child(const char *folder, const char *name);
/* Makes the folders above an absolute path. */
int guest_make_parents(const char *path);

/* The entry of /etc/passwd with that name or number, or NULL. The next call overwrites it. */
struct passwd *guest_find_user(const char *name);

/* Sets the fields of an entry. If the file cannot be examined, they end before ENTRY_MODE. */
int entry_describe(const char *path, string_list *fields);
int entry_send(const char *path);
/* Replaces an open file's metadata by these pairs of a key and a value. */
int entry_set_metadata(int fd, string_list pairs);

/* What rename does, between file systems. Sets only errno. */
int guest_move_across(const char *from, const char *to);

int guest_read(string_list operands);
int guest_write(string_list operands);
int guest_watch(string_list operands);

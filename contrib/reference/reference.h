/* A program of the build that prints the manual pages and the shells' completions from the tables
 * that the binary itself parses with, so that the two cannot disagree. */
#pragma once

#include "cli/command.h"

typedef LIST(const struct flag *) flag_list;

/* A command's flags, or with NULL the global ones. */
flag_list flags_of(const struct command *command);
/* The words that a command's first argument may be, where its usage lists them as a|b|c. */
string_list choices_of(const struct command *command);
/* What a flag's value may be or start with; empty if it is free. */
string_list values_of(const struct flag *flag);
bool takes_value(const struct flag *flag);

/* A copy with `escape` before each of the `special` characters. */
const char *escaped(const char *text, const char *special, const char *escape);

/* The levels, and "KEY=" for each key. */
string_list level_names(void);
string_list setting_prefixes(void);

/* Text as a line of a manual page. */
const char *roff(const char *text);
void print_manual_heading(const char *name, const char *title, int section, const char *summary);

void print_command_manual(void);
void print_policy_manual(void);
void print_bash_completion(void);
void print_zsh_completion(void);

/* Finds the secrets in variables and arguments: by their name, their shape or their place. */
#pragma once

#include "base/list.h"

/* A secret is one string, "<kind><label>\n<value>", which is also how it is stored. */
enum secret_kind {
    SECRET_VARIABLE = 'V', /* the label is its name, which a token lacks */
    SECRET_GUESS = 'G',    /* the same, but it may be mere code, so it counts as weak */
    SECRET_PASSWORD = 'P', /* in a URL: the label is the user's name */
};

/* Adds those of `texts` (see policy/secrets.h) that `secrets` lacks. Arena memory. */
int discover_secrets(string_list texts, string_list *secrets);

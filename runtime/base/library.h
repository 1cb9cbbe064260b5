/* Libraries that a plain start doesn't need are loaded on demand, since each one that is linked
 * costs every command. Declare `static LAZY(name);`, list it with LAZY_SYMBOL(name), and call
 * `lazy_name(...)` once library_load has succeeded. */
#pragma once

#include <stddef.h>

struct library_symbol {
    const char *name;
    void **address;
};

#define LAZY(function) typeof(function) *lazy_##function
// clang-format off
#define LAZY_SYMBOL(function) {#function, (void **)&lazy_##function}
// clang-format on

/* `package` is what the error tells the user to install. Safe to repeat. */
int library_load(const char *soname, const char *package, const struct library_symbol *symbols,
                 size_t count);

#include "base/library.h"

#include <dlfcn.h>

#include "base/error.h"

int library_load(const char *soname, const char *package, const struct library_symbol *symbols,
                 size_t count)
{
    void *library = dlopen(soname, RTLD_NOW | RTLD_LOCAL);

    /* Not dlerror's words: Docker would read them as a missing command. */
    if (!library)
        return error_new("cannot load %s: install %s", soname, package);
    for (size_t i = 0; i < count; i++) {
        *symbols[i].address = dlsym(library, symbols[i].name);
        if (!*symbols[i].address)
            return error_new("%s lacks %s: upgrade %s", soname, symbols[i].name, package);
    }
    return 0;
}

#include "base/own_program.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"

#define BINARY_VARIABLE "_AGENTSBX_BINARY"

static char binary[PATH_MAX];

void own_program_remember(void)
{
    if (!*binary && readlink("/proc/self/exe", binary, sizeof(binary) - 1) < 0)
        *binary = '\0';
}

void own_program_export(void)
{
    setenv(BINARY_VARIABLE, binary, 1);
}

void own_program_import(void)
{
    snprintf(binary, sizeof(binary), "%s", getenv(BINARY_VARIABLE) ?: "");
    unsetenv(BINARY_VARIABLE);
}

const char *own_program(const char *name)
{
    own_program_remember();

    int folder = *binary == '/' ? (int)(strrchr(binary, '/') - binary) : 0;
    const char *beside = arena_printf("%.*s/%s", folder, binary, name);
    const char *installed = arena_printf("%.*s/../libexec/agentsbx/%s", folder, binary, name);

    if (access(beside, F_OK) == 0)
        return beside;
    if (access(installed, F_OK) == 0)
        return installed;
    error_record(0, "%s is missing: `make install` puts it there", installed);
    return NULL;
}

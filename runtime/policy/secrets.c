#include "policy/secrets.h"

#include <string.h>

#include "base/text.h"

/* A shorter value would also match ordinary output. */
enum { SHORTEST_SECRET = 8 };

static bool names_secret(const char *name, size_t length)
{
    static const char *const endings[] = {"TOKEN",   "SECRET",     "PASSWORD",
                                          "API_KEY", "ACCESS_KEY", "PRIVATE_KEY"};

    FOR_EACH_IN_ARRAY(ending, endings) {
        size_t size = strlen(*ending);

        if (length >= size && strncasecmp(name + length - size, *ending, size) == 0)
            return true;
    }
    return false;
}

void policy_find_secrets(const struct oci_process *process, struct plan *plan)
{
    FOR_EACH(variable, process->env) {
        const char *equals = strchr(*variable, '=');

        if (equals && names_secret(*variable, (size_t)(equals - *variable)) &&
            strlen(equals + 1) >= SHORTEST_SECRET && !text_listed(plan->secrets, equals + 1))
            LIST_APPEND(plan->secrets, equals + 1);
    }
}

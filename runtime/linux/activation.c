#include "linux/activation.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/text.h"

enum { ACTIVATION_LIMIT = 4096 };

int activation_count(void)
{
    uint64_t count;

    if (!text_equal(getenv("LISTEN_PID"), arena_printf("%d", getpid())) ||
        text_to_uint(getenv("LISTEN_FDS") ?: "", ACTIVATION_LIMIT, &count) < 0)
        return 0;
    return (int)count;
}

string_list activation_announce(string_list env)
{
    const char *names = getenv("LISTEN_FDNAMES");

    if (activation_count() == 0)
        return env;
    env = env_with(env, "LISTEN_FDS", arena_printf("%d", activation_count()));
    env = env_with(env, "LISTEN_PID", "1");
    return names ? env_with(env, "LISTEN_FDNAMES", names) : env;
}

string_list activation_address(string_list env, pid_t pid)
{
    /* Podman writes the same 1, but behind a keeper the workload has another pid. */
    if (!text_equal(env_get(env, "LISTEN_PID"), "1"))
        return env;
    return env_with(env, "LISTEN_PID", arena_printf("%d", pid));
}

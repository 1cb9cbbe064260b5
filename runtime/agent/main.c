#include <signal.h>
#include <stdio.h>

#include "agent/cell/cell.h"
#include "agent/invocation.h"
#include "agent/mcp/mcp.h"
#include "agent/serve/serve.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

static const struct entry {
    const char *name;
    int (*run)(void); /* the exit code, or -1 with an error */
    int failure_code;
} entries[] = {
    {"serve", serve_main, 1},
    {"cell", cell_main, 255},
    {"mcp", mcp_main, 1},
    {0},
};

int main(int argc, char **argv)
{
    const struct entry *entry = entries;

    signal(SIGPIPE, SIG_IGN);
    if (argc < 1 || invocation_read((string_list){(const char **)argv + 1, argc - 1U, 0}) < 0) {
        log_error("%s", error_message());
        return 1;
    }
    while (entry->name && !text_equal(entry->name, invocation.command))
        entry++;

    int exit_code = entry->name ? entry->run()
                                : error_new("%s has no command \"%s\": install agentsbx again",
                                            argv[0], invocation.command);
    if (exit_code >= 0 && stdout_flush() < 0)
        exit_code = -1;
    if (exit_code >= 0)
        return exit_code;
    log_error("%s", error_message());
    return entry->failure_code ?: 1;
}

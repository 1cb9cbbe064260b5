#include "record/upkeep.h"

#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"

uint64_t upkeep_fair_share(size_list sizes, uint64_t budget)
{
    uint64_t fits = 0, too_much = budget + 1;

    while (too_much - fits > 1) {
        uint64_t share = fits + (too_much - fits) / 2, total = 0;

        FOR_EACH(size, sizes)
            total += MIN(*size, share);
        *(total <= budget ? &fits : &too_much) = share;
    }
    return fits;
}

void upkeep_start(void (*work)(const char *records), const char *records, int kept)
{
    pid_t parent = fork();

    if (parent > 0)
        process_reap(parent, &(int){0});
    if (parent != 0)
        return;
    prctl(PR_SET_NAME, "agentsbx-upkeep");
    if (fork() == 0 && fd_close_others(0, &kept, 1) == 0)
        work(records);
    _exit(0);
}

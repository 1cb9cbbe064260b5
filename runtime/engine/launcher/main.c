#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/launcher/launcher.h"
#include "engine/protocol.h"

static const struct launch_function {
    const char *isolation;
    int (*main)(const struct engine_job *job), (*exec)(const struct engine_job *job);
} functions[] = {
    {"gvisor", gvisor_launch, launcher_exec},
    {"microvm", microvm_launch, launcher_exec},
    {"wasm", wasm_launch, wasm_launch},
};

static int read_job(const char *number, struct engine_job *job)
{
    int64_t fd;
    size_t size;

    if (text_to_int(number, 0, INT_MAX, &fd) < 0)
        return -1;

    OWNED_FD int file = (int)fd;
    const char *text = file_read_fd(file, SESSION_JOB_LIMIT, &size);
    return text ? engine_job_decode(text, size, job) : -1;
}

static int launch(const struct engine_job *job)
{
    fcntl((int)job->reports, F_SETFD, FD_CLOEXEC);
    if (job->socket)
        fcntl((int)job->socket, F_SETFD, FD_CLOEXEC);
    FOR_EACH_IN_ARRAY(function, functions)
        if (text_equal(function->isolation, job->isolation))
            return job->is_exec ? function->exec(job) : function->main(job);
    return error_new("agentsbx-launcher is from another release: install agentsbx again");
}

int main(int argc, char **argv)
{
    static struct engine_job job;
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    if (argc != 2 || read_job(argv[1], &job) < 0) {
        fprintf(stderr, "agentsbx-launcher: %s\n",
                argc == 2 ? error_message() : "only agentsbx starts this program");
        return LAUNCHER_FAILED;
    }
    launch(&job);
    launcher_report(&job, ENGINE_FAILED, 0, error_message());
    return LAUNCHER_FAILED;
}

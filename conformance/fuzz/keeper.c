/* What a keeper that was taken over could tell its supervisor, and the record that comes of it. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "conformance/fuzz/fuzz.h"
#include "supervisor/ending.h"
#include "supervisor/redaction.h"
#include "supervisor/stop.h"
#include "supervisor/supervisor.h"

static void assert_sound(const struct json *record, bool stopped)
{
    const char *reason = json_get(record, "reason")->text;
    uint64_t code;

    assert(text_to_uint(json_get(record, "exitCode")->text, UINT8_MAX, &code) == 0);
    /* It can neither claim one of our reasons nor talk us out of one. */
    if (stopped)
        assert(text_equal(reason, "timeout") && code == 124);
    else
        assert(text_equal(reason, "exited") || text_equal(reason, "signaled"));
}

/* The command has no cgroup and no streams, and its keeper has said all that it will. */
static void supervise(struct supervisor *supervisor, struct keeper_pipes keeper, bool stopped)
{
    relay_open(&supervisor->streams.in, &supervisor->loop, -1, -1);
    input_open(&supervisor->streams.input, &supervisor->loop, &supervisor->streams.in, -1, -1);
    relay_open(&supervisor->streams.out, &supervisor->loop, -1, -1);
    relay_open(&supervisor->streams.err, &supervisor->loop, -1, -1);
    assert(redaction_start(supervisor) == 0);
    assert(streams_filter(&supervisor->streams, supervisor->job.policy, supervisor->redactor) == 0);
    assert(limits_watch(supervisor) == 0 && traps_watch(supervisor) == 0);
    ending_watch(supervisor, keeper);
    if (stopped)
        supervisor_stop(supervisor, END_TIMEOUT);
    while (supervisor->phase != PHASE_DONE) {
        assert(loop_turn(&supervisor->loop) == 0);
        ending_advance(supervisor);
    }
    fd_close(&supervisor->keeper_report.fd);
    output_close(supervisor->streams.out.output);
    output_close(supervisor->streams.err.output);
}

static void fuzz(const uint8_t *bytes, size_t size, UNUSED const char *text)
{
    const struct oci_config config = {0};
    const struct cgroup cgroup = {.layout = CGROUP_NONE};
    OWNED_FD int record = memfd_create("record", MFD_CLOEXEC);
    bool stopped = size % 2;
    struct policy policy;
    int reports[2];

    assert(policy_resolve(&(struct policy_sources){0}, &config, &policy) == 0);
    policy.disk = POLICY_NONE;
    struct supervisor supervisor = {.job = {.id = "fuzz",
                                            .records = "/dev/null",
                                            .state_dir = -1,
                                            .policy = &policy,
                                            .plan = &(struct plan){0},
                                            .config = &config,
                                            .process = &(struct oci_process){0},
                                            .cgroup = &cgroup,
                                            .container_cgroup = &cgroup},
                                    .phase = PHASE_RUNNING,
                                    .keeper_pidfd = -1,
                                    .traps.listener = -1,
                                    .layer = HELD_LAYER_EMPTY,
                                    .streams.held_slave = -1,
                                    .record = {.file = dup(record), .log = -1}};

    assert(pipe(reports) == 0 && fd_write_all(reports[1], bytes, size) == 0);
    close(reports[1]);
    supervise(&supervisor, (struct keeper_pipes){.orders = -1, .reports = reports[0]}, stopped);
    assert_sound(json_read(AT_FDCWD, fd_path(record, NULL), false), stopped);
    for (size_t i = 0; i < supervisor.violations.count; i++) {
        free(supervisor.violations.items[i].key);
        free(supervisor.violations.items[i].detail);
    }
    for (size_t i = 0; i < supervisor.violations.notice_count; i++)
        free(supervisor.violations.notices[i]);
}

# A supervisor stops sampling an idle sandbox, and must start again as soon as that runs.
# bats file_tags=own,root

load ../lib/harness
load records
PROFILE=standard

# The kernel has no event for another process's new descriptor.
await_rest() {
    local pid
    (($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "this kernel refuses perf events"
    for pid; do
        until [[ $(ls -l "/proc/$pid/fd") == *perf_event* ]]; do sleep 0.1; done
    done
}

share_folder() {
    mkdir "$BATS_TEST_TMPDIR/shared"
    mkfifo "$BATS_TEST_TMPDIR/shared/go"
    add_mount bind "$BATS_TEST_TMPDIR/shared" /shared bind
}

@test "a sandbox that wakes by itself and starts a writer is stopped at disk" {
    SBX_FLAGS=(--set disk=4m)
    share_folder
    workload_sh 'read -r _ </shared/go; payload fill write /shared/big 6; payload idle'
    sbx_start
    find_supervisor
    await_rest "$SUPERVISOR"
    echo >"$BATS_TEST_TMPDIR/shared/go"
    assert_exit "$PID" 137
    assert_record '.reason == "disk"'
}

# bats test_tags=cgroup
@test "what a later exec left running is watched too, and an idle exec hears of its memory kill" {
    SBX_FLAGS=(--set memory=16m)
    share_folder
    start_idle
    find_supervisor
    await_rest "$SUPERVISOR"
    sbx exec "$ID" sh -c '(read -r _ </shared/go; payload hog 64) >/dev/null 2>&1 &'
    background sbx exec "$ID" sh -c 'echo ready; payload idle' >running 2>&1
    await text running ready
    await_rest "$SUPERVISOR"
    echo >"$BATS_TEST_TMPDIR/shared/go"
    await text "$ERR" 'ran out of memory=16MiB'
    await text running 'ran out of memory=16MiB'
}

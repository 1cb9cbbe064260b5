# Notices of the limits that the kernel enforces in silence.
# bats file_tags=own

load ../lib/harness
load records
PROFILE=standard

# bats test_tags=cgroup,vm
@test "a memory kill of what a finished exec left running is told, recorded and audited" {
    SBX_FLAGS=(--set memory=16m)
    mkdir shared
    mkfifo shared/go
    add_mount bind "$WORK/shared" /shared bind
    start_idle
    sbx exec "$ID" sh -c '(read -r _ </shared/go; payload hog 64) >/dev/null 2>&1 &'
    background sbx exec "$ID" sh -c 'echo ready; payload idle' >running 2>&1
    await text running ready
    echo >shared/go
    await text "$ERR" 'agentsbx: a process was killed: the sandbox ran out of memory=16MiB'
    await text running 'ran out of memory=16MiB'
    sbx kill "$ID" KILL
    assert_exit "$PID" 137
    assert_record '.reason == "signaled" and .violations ==
        [{key: "memory", detail: "process killed", count: 1}]'
    assert_audit 'any(.event == "violation" and .key == "memory")'
}

# bats test_tags=cgroup,vm
@test "an exec is not told of a memory kill from before its start" {
    SBX_FLAGS=(--set memory=16m)
    workload_sh 'payload hog 64 || echo survived; payload idle'
    sbx_start
    await text "$OUT" survived
    # It lasts until after the supervisor's next sample.
    run -0 sbx exec "$ID" sh -c 'sleep 1.2; echo later'
    assert_lines later
    assert_json "$(sbx result --execs "$ID")" 'map(.violations) == [[]]'
    await text "$ERR" 'ran out of memory=16MiB'
}

# bats test_tags=rootless,cgroupfs
@test "try --detach tells its caller which limits are not enforced" {
    run -0 --separate-stderr sbx try --detach --name "$ID" -- sleep 1000
    assert_lines "$ID"
    assert_equal "$stderr" \
        'agentsbx: not enforced, since this user has no cgroup for them: memory, cpus, pids'
}

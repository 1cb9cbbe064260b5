# Hostile code is contained: each program is stopped or limited, is told why, and harms no neighbour.
# bats file_tags=own,cgroup

load ../lib/harness
load records
PROFILE=standard

# bats test_tags=vm
@test "a fork bomb is held at pids" {
    start_neighbour
    SBX_FLAGS=(--set pids=20)
    workload payload bomb 8
    sbx_start
    await text "$ERR" 'pids=20'
    assert_neighbour_answers
    sbx kill "$ID" KILL
    assert_exit "$PID" 137
    stderr=$(<"$ERR")
    assert_outcome signaled pids
}

# bats test_tags=vm
@test "a memory hog is killed, and the reason is memory" {
    start_neighbour
    SBX_FLAGS=(--set memory=16m)
    workload payload hog 64
    run -137 --separate-stderr sbx_run
    assert_outcome memory memory
    assert_neighbour_answers
}

# bats test_tags=vm
@test "a child that is killed for memory is a violation, and not the end" {
    SBX_FLAGS=(--set memory=16m)
    workload_sh 'payload hog 64 || echo survived'
    run -0 --separate-stderr sbx_run
    assert_lines survived
    assert_outcome exited memory
}

# bats test_tags=vm
@test "an exec is told of its own memory kills and refused forks, and a later one is not" {
    SBX_FLAGS=(--set memory=16m --set pids=20)
    start_idle
    run -137 sbx exec "$ID" payload hog 64
    assert_contains "$output" 'agentsbx: ' memory=16MiB
    run -124 sbx exec --env "AGENTSBX_EXEC_TIMEOUT=${TEST_SLOWNESS:-1}" "$ID" payload bomb 8
    assert_contains "$output" pids=20
    run -0 sbx exec "$ID" true
    assert_lines
    assert_json "$(sbx result --execs "$ID")" 'map([.reason, .violations[].key]) ==
        [["memory", "memory"], ["timeout", "pids", "exec-timeout"], ["exited"]]'
}

# bats test_tags=vm
@test "a busy loop is held to cpus and stopped at the deadline, with the daemon that it left" {
    start_neighbour
    SBX_FLAGS=(--set timeout=2s --set cpus=0.1)
    workload_sh 'payload daemon; payload spin 50'
    run -124 --separate-stderr sbx_run
    assert_outcome timeout timeout
    assert_record '.cpuSeconds > 0 and .cpuSeconds < .wallSeconds / 2'
    assert_neighbour_answers
}

@test "a double-forked daemon ends with the main command" {
    workload payload daemon
    run -0 sbx_run
    assert_nothing_left
    assert_record '.reason == "exited" and .violations == []'
}

# bats test_tags=vm
@test "a flood on both streams is capped on each" {
    start_neighbour
    SBX_FLAGS=(--set output=1k --set output-tail=1k)
    workload_sh 'payload noise 5000000 1 | tr -c a b & payload noise 3000000 2 | tr -c a b >&2; wait'
    run -123 --separate-stderr sbx_run
    assert_outcome output output
    assert_record '[.stdout, .stderr | .bytes - .droppedBytes] == [2048, 2048]
        and .stdout.bytes == 5000000 and ([.violations[].detail] | sort) == ["stderr", "stdout"]'
    assert_neighbour_answers
}

@test "the supervisor's memory stays flat under a flood" {
    local size resident=()
    add_env MY_TOKEN=hunter22hunter
    mkdir gate
    mkfifo gate/size
    add_mount bind "$WORK/gate" /mnt bind
    # shellcheck disable=SC2016 # for the workload's shell
    workload_sh 'while read -r size </mnt/size; do
        payload noise $size 1 & payload noise $size 2 >&2; wait; touch /mnt/$size; done'
    sbx_start
    find_supervisor
    for size in 20000000 100000000; do
        echo "$size" >gate/size
        await file "gate/$size"
        resident+=("$(status_field "$SUPERVISOR" VmHWM)")
    done
    # Buffers of under 3 MiB are touched only as far as the longest read, which depends on the load.
    ((resident[1] - resident[0] < 4096)) || fail "it grew: ${resident[*]} KiB"
}

@test "a file that outgrows file-size ends its writer, with a notice" {
    SBX_FLAGS=(--set file-size=1m)
    workload payload fill write /tmp/big 2
    run -153 --separate-stderr sbx_run
    assert_outcome signaled file-size
}

@test "on-overflow=kill ends a flood, and spares output that just fits" {
    SBX_FLAGS=(--set output=4 --set on-overflow=kill)
    workload_sh 'yes | head -c 100000000; payload idle'
    run -137 --separate-stderr sbx_run
    assert_outcome output output
    workload echo abc
    run -0 sbx_run
    assert_lines abc
}

@test "a pattern that explodes doesn't hold up the deadline" {
    write_policy '{"patterns": {"slow": "(a|aa)+[bc]$"}}'
    SBX_FLAGS=(--set redact=slow --set timeout=1s)
    workload_sh 'yes aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab! | head -c 1000000000'
    run -124 --separate-stderr sbx_run
    assert_outcome timeout timeout
}

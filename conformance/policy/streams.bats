#!/usr/bin/env bats
# Input and output through the supervisor, and the keys `output` and `output-tail`.

load ../lib/harness
PROFILE=standard

@test "binary input and output below the cap arrive byte for byte, run after run" {
    local round
    payload noise 200000 1 >input
    workload_sh 'tee /dev/stderr'
    for ((round = 0; round < ${TEST_RUNS:-200}; round++)); do
        { sbx_run <input | cmp - input; } 2>&1 | cmp - input || fail "in run $round"
    done
}

# bats test_tags=smoke
@test "a slow reader gets every byte before the container is seen to end" {
    payload noise 900000 2 >expected
    workload payload noise 900000 2
    sbx_run | payload trickle 65536 50 | cmp - expected
}

# bats test_tags=smoke
@test "above the cap come the head, the exact count and the tail, with a budget for each stream" {
    SBX_FLAGS=(--set output=10 --set output-tail=13)
    workload_sh 'seq 100000; echo failed >&2; exit 3'
    run -3 --separate-stderr sbx_run
    assert_lines 1 2 3 4 5 "[agentsbx: $((588895 - 10 - 13)) bytes dropped]" 99999 100000
    assert_contains "$stderr" failed 'agentsbx: ' output
}

@test "output that fits the head and the tail has no marker and no notice" {
    SBX_FLAGS=(--set output=10 --set output-tail=11)
    workload seq 10
    run -0 sbx_run
    assert_lines {1..10}
}

@test "by default the head is 1 MiB and the tail 16 KiB" {
    workload_sh 'yes abcdefg | head -c 5242880'
    sbx_run >out 2>err || assert_equal $? 123
    assert_equal "$(grep -bvx abcdefg out)" '1048576:[agentsbx: 4177920 bytes dropped]'
    assert_equal "$(sed 1,/dropped/d out | wc -c)" 16384
}

@test "each exec has a budget of its own, and may ask for a smaller one" {
    SBX_FLAGS=(--set output=8 --set output-tail=0)
    start_idle
    for _ in 1 2; do
        run -0 sbx exec "$ID" seq 4
        assert_lines 1 2 3 4
    done
    run -123 --separate-stderr sbx exec --env AGENTSBX_OUTPUT=4 "$ID" seq 4
    assert_lines 1 2 '[agentsbx: 4 bytes dropped]'
}

# bats test_tags=smoke
@test "kill KILL still delivers the tail" {
    SBX_FLAGS=(--set output=10 --set output-tail=7)
    workload_sh 'seq 100000; exec payload idle >/tmp/idle'
    sbx_start
    await text "$ROOTFS/tmp/idle" ready
    sbx kill "$ID" KILL
    assert_exit "$PID" 137
    assert_equal "$(tail -n 1 "$OUT")" 100000
}

@test "a reader that goes away doesn't hang the run" {
    workload yes
    sbx_run 2>err | head -n 1 >out
    assert_equal "$(<out)" y
    assert_nothing_left
}

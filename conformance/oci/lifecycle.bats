#!/usr/bin/env bats
load ../lib/harness

@test "run passes on output and the exit code" {
    workload_sh 'echo out; echo err >&2; exit 7'
    run -7 --separate-stderr sbx_run
    assert_equal "$output/$stderr" out/err
    assert_nothing_left
}

@test "create, start, kill and delete move through the states" {
    start_idle
    assert_state running
    sbx kill "$ID"
    assert_exit "$PID" 42
    assert_state stopped
}

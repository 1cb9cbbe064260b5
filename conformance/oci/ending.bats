#!/usr/bin/env bats
# kill and delete, also after things have gone wrong.

load helpers

@test "kill takes a signal's name, with or without SIG and in any case, or its number" {
    start_idle
    for signal in SIGHUP usr1 12 37; do
        sbx kill "$ID" "$signal"
    done
    await text "$OUT" RTMIN+3
    sbx kill "$ID"
    assert_exit "$PID" 42
    assert_equal "$(<"$OUT")" $'ready\nHUP\nUSR1\nUSR2\nRTMIN+3\nTERM'
}

@test "kill refuses an unknown signal" {
    start_idle
    run sbx kill "$ID" SIGNOPE
    assert_error 'unknown signal' NOPE
    assert_state running
}

@test "kill ends a container that was never started" {
    sbx_create
    sbx kill "$ID" KILL
    assert_exit "$PID" 137
    assert_state stopped
}

@test "kill of a stopped container says so in containerd's words, but kill --all succeeds" {
    sbx_start
    assert_exit "$PID" 0
    run sbx kill "$ID" KILL
    assert_error 'container not running'
    run -0 sbx kill --all "$ID" KILL
}

# bats test_tags=root
@test "kill --all signals every process, once" {
    workload_sh 'payload idle >/tmp/child & exec payload idle'
    sbx_start
    await text "$OUT" ready
    await text "$ROOTFS/tmp/child" ready
    sbx kill --all "$ID" 35
    await text "$ROOTFS/tmp/child" RTMIN+1
    await text "$OUT" RTMIN+1
    sbx kill "$ID"
    assert_exit "$PID" 42
    assert_equal "$(<"$OUT")" $'ready\nRTMIN+1\nTERM'
}

# bats test_tags=root,smoke,core
@test "kill KILL ends a paused container" {
    start_idle
    sbx pause "$ID"
    sbx kill "$ID" KILL
    assert_exit "$PID" 137
}

@test "delete removes a created container, and needs --force for a running one" {
    sbx_create
    sbx delete "$ID"
    assert_nothing_left

    start_idle
    run sbx delete "$ID"
    assert_error 'not stopped'
    assert_state running
    sbx delete --force "$ID"
    assert_exit "$PID" 137
    assert_nothing_left
}

@test "delete of an unknown container fails, unless forced" {
    run sbx delete "$ID"
    assert_error 'does not exist'
    run -0 sbx delete --force "$ID"
    assert_equal "$output" ''
}

# bats test_tags=root
@test "delete needs no environment and no bundle" {
    start_idle
    rm -r "$BUNDLE/config.json"
    SBX_WRAPPER=(env -i XDG_RUNTIME_DIR=)
    sbx delete --force "$ID"
    assert_nothing_left
}

# bats test_tags=root,smoke,core
@test "delete --force removes a paused container" {
    start_idle
    sbx pause "$ID"
    sbx delete --force "$ID"
    assert_nothing_left
}

# bats test_tags=own
@test "delete --force removes everything after create was killed half way" {
    config '.hooks.createRuntime = [{path: "/bin/sh",
        args: ["sh", "-c", "echo $$ >/run/test/hook; exec sleep 600"]}]'
    sbx_background create --bundle "$BUNDLE" "$ID" >/dev/null 2>&1
    local runtime=$!
    await text hook $'\n'
    kill -KILL "$runtime"
    await exit "$runtime"
    kill -KILL "$(<hook)" || true
    sbx delete --force "$ID"
    assert_nothing_left
    run -0 sbx list --quiet
    assert_equal "$output" ''
}

# bats test_tags=root,off
@test "in a shared pid namespace, kill and delete reach what outlives the first process" {
    drop_namespace pid
    workload_sh 'setsid payload idle >/tmp/child 2>&1 & echo $!'
    for ending in "kill $ID KILL" "delete $ID"; do
        rm -f "$ROOTFS/tmp/child"
        sbx_start
        assert_exit "$PID" 0
        await text "$ROOTFS/tmp/child" ready
        # shellcheck disable=SC2086 # the words of a command
        sbx $ending
        assert_exit "$(<"$OUT")" 137
        sbx delete --force "$ID"
    done
}

# bats test_tags=root,off
@test "in a shared pid namespace, run takes the leftover processes with it" {
    drop_namespace pid
    workload_sh 'setsid sleep 600 >/dev/null 2>&1 &'
    run -0 sbx_run
    assert_nothing_left
}

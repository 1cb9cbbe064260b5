#!/usr/bin/env bats
# What ends with what: a command with its caller, and an exec with its sandbox.

load ../lib/harness
load records
PROFILE=standard

SHORT=$((2 * ${TEST_SLOWNESS:-1}))s

# Its standard output closes only when every process that has it has ended.
kill_when_started() {
    local line pid
    mkfifo said
    sbx_command
    "${SBX[@]}" "$@" >said 3>&- 4>&- &
    pid=$!
    exec {reader}<said
    read -r line <&"$reader"
    assert_equal "$line" started
    HELPERS=$(pgrep --parent "$pid" '^agentsbx-(watch|super)$')
    kill -KILL "$pid"
    cat <&"$reader"
    # shellcheck disable=SC2086 # one word for each pid
    await exit $HELPERS
}

@test "SIGKILL to a foreground try ends its command and leaves nothing, at level off too" {
    for PROFILE in standard off; do
        kill_when_started try --name "$ID" -- sh -c 'setsid sleep 600 & echo started; sleep 600'
        assert_nothing_left
        run -0 sbx try --name "$ID" -- true
        rm said
    done
}

@test "SIGKILL to a foreground exec ends all of that exec, and the sandbox runs on" {
    start_idle
    kill_when_started exec "$ID" sh -c 'setsid sleep 600 & echo started; sleep 600'
    run -1 sbx exec "$ID" pidof sleep
    assert_json "$(sbx result --execs "$ID")" '.[0].reason == "signaled"'
}

@test "an exec that the sandbox's timeout ends gets 124, the reason and a notice" {
    SBX_FLAGS=(--set "timeout=$SHORT")
    start_idle
    run -124 --separate-stderr sbx exec "$ID" sh -c 'echo started; sleep 600'
    assert_lines started
    assert_matches "$stderr" $'^agentsbx: [^\n]* timeout='"$SHORT\$"
    assert_json "$(sbx result --execs "$ID")" '.[0] | .reason == "timeout" and .exitCode == 124'
    assert_exit "$PID" 124
}

# bats test_tags=cgroup
@test "an engine, which waits for the exec's pid, gets that 124 and the notice too" {
    SBX_FLAGS=(--set "timeout=$SHORT")
    start_idle
    sbx exec --detach --pid-file pid "$ID" sleep 600 2>said
    assert_exit "$(<pid)" 124
    assert_contains "$(<said)" "timeout=$SHORT"
}

@test "an exec that races a kill says that the container has stopped" {
    local round racers
    for PROFILE in standard off; do
        for round in 1 2 3 4 5 6; do
            use_id "race-$PROFILE-$round"
            start_idle
            racers=()
            for _ in 1 2 3 4 5 6; do
                sbx_background exec "$ID" true 2>>said
                racers+=($!)
            done
            sbx kill "$ID" KILL
            wait "${racers[@]}" || true
            run ! sbx exec "$ID" true
            echo "$output" >>said
            sbx delete "$ID"
        done
    done
    assert_equal "$(grep -vc 'the container has stopped' said)" 0
}

# bats test_tags=root
@test "once the workload runs, the supervisor has only the capabilities that its policy calls for" {
    local basic=00000040000000e2 # DAC_OVERRIDE, KILL, SETGID, SETUID and PERFMON
    SBX_FLAGS=(--set disk=none)
    start_idle
    find_supervisor
    assert_equal "$(status_field "$SUPERVISOR" CapPrm) $(status_field "$SUPERVISOR" NoNewPrivs)" "$basic 1"
    use_id "$ID-disk"
    SBX_FLAGS=()
    start_idle
    find_supervisor
    # With SYS_PTRACE and CHECKPOINT_RESTORE.
    assert_equal "$(status_field "$SUPERVISOR" CapPrm)" 00000140000800e2
}

#!/usr/bin/env bats
# The keys `timeout` and `exec-timeout`.

load ../lib/harness
PROFILE=standard

# Long enough for a workload to get ready, on a loaded machine too.
SHORT=$((2 * ${TEST_SLOWNESS:-1}))s

# bats test_tags=vm
@test "a deadline kills every descendant, setsid or not, gives 124 and says why" {
    SBX_FLAGS=(--set "timeout=$SHORT")
    workload_sh 'trap "" TERM; sleep 600 & (setsid sleep 600 &); echo started; wait'
    run -124 --separate-stderr sbx_run
    assert_lines started
    assert_matches "$stderr" $'^agentsbx: [^\n]*timeout[^\n]*$'
    assert_nothing_left
}

@test "a run that ends in time keeps its own exit code, or 128 + its signal, and gains no byte" {
    workload sh -c 'exit 124'
    run -124 sbx_run
    assert_equal "$output" ''
    workload sh -c 'kill -USR1 $$'
    run -138 sbx_run
    assert_equal "$output" ''
}

# bats test_tags=root
@test "the clock counts neither the wait for start nor a pause" {
    SBX_FLAGS=(--set "timeout=$SHORT")
    workload payload idle
    local waiting=$ID paused=$ID-paused
    sbx_create
    use_id "$paused"
    start_idle
    sbx pause "$ID"
    # A third container's deadline marks the time that the other two would have had.
    use_id "$waiting-clock"
    run -124 sbx_run

    ID=$waiting assert_state created
    ID=$paused assert_state paused
    sbx resume "$paused"
    assert_exit "$PID" 124
}

@test "a deadline fires, and the run ends, though nobody reads its output" {
    SBX_FLAGS=(--set "timeout=$SHORT")
    workload yes
    mkfifo stalled
    exec {holder}<>stalled
    sbx create --bundle "$BUNDLE" --pid-file pid "$ID" >stalled 2>&1
    sbx start "$ID"
    assert_exit "$(<pid)" 124
    exec {holder}>&-
}

# bats test_tags=vm
@test "exec-timeout kills all of that exec and nothing else" {
    SBX_FLAGS=(--set "exec-timeout=$SHORT")
    start_idle
    run -124 --separate-stderr sbx exec "$ID" sh -c '(setsid sleep 600 &); echo started; sleep 600'
    assert_lines started
    assert_contains "$stderr" 'agentsbx: ' exec-timeout
    run -0 sbx exec "$ID" ps -o args
    assert_contains "$output" 'payload idle'
    assert_lacks "$output" sleep
    assert_equal "$(<"$ERR")" ''
}

@test "the container's deadline ends its execs" {
    SBX_FLAGS=(--set "timeout=$SHORT")
    workload sleep 600
    sbx_create
    sbx exec --detach --pid-file pid "$ID" sleep 600 >/dev/null 2>&1
    sbx start "$ID"
    assert_exit "$PID" 124
    await exit "$(<pid)"
}

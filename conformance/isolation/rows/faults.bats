#!/usr/bin/env bats
# A part of the engine is killed. The sandbox must end, with a true record, and teardown must find
# nothing left. EXHAUSTIVE=1 kills every part at every stage.
# bats file_tags=guest

load ../isolation

# Each matches the command line of one of the host's processes.
case $ISOLATION in
gvisor) PARTS=('^runsc-sandbox' '^runsc-gofer' '^/?agentsbx-launcher') ;;
microvm) PARTS=('^\S*qemu' '^\S*virtiofsd' '^/?agentsbx-launcher') ;;
*) PARTS=('^wazero') ;;
esac

# parts_at TURN: every part, or where boots are slow one that changes with the stage.
parts_at() {
    CHOSEN=("${PARTS[@]}")
    [[ $ISOLATION != microvm || -n ${EXHAUSTIVE:-} ]] || CHOSEN=("${PARTS[$1 % ${#PARTS[@]}]}")
}

# find_part REGEX: sets PART to the first such process of the sandbox.
find_part() {
    for PART in $(descendants "$PID"); do
        ! tr '\0' ' ' 2>/dev/null <"/proc/$PART/cmdline" | grep -qE "$1" || return 0
    done
    return 1
}

kill_part() {
    find_part "$1" || fail "no process matches $1 in:" "$(ps -o args -p "$(descendants "$PID" | xargs)")"
    kill -KILL "$PART"
}

# assert_ended_by_kill: then deletes the sandbox, and takes a new id.
assert_ended_by_kill() {
    assert_exit "$PID" 137
    assert_state stopped
    assert_record '.reason == "signaled" and .exitCode == 137'
    # Under wasm the engine is the workload, so nothing else has failed.
    if [[ $ISOLATION != wasm ]]; then
        assert_record 'any(.violations[]; .key == "isolation")'
        assert_contains "$(<"$ERR")" 'agentsbx: ' "$ISOLATION"
    fi
    sbx delete "$ID"
    assert_nothing_left
    use_id "$ID+"
}

@test "a part that is killed while commands run ends them all" {
    for part in "${PARTS[@]}"; do
        start_probe
        sbx_background exec --id-file exec-id "$ID" probe say ready + stay >exec.out 2>&1
        local command=$! status=0
        await text exec.out ready
        kill_part "$part"
        await exit "$command"
        wait "$command" || status=$?
        assert_equal "$status" 137
        assert_exec '.reason == "signaled"'
        assert_ended_by_kill
        rm exec.out exec-id
    done
}

@test "a part that is killed as soon as it appears ends the sandbox" {
    parts_at 0
    for part in "${CHOSEN[@]}"; do
        workload probe stay
        sbx_create
        sbx_background start "$ID"
        # No event tells of an exec in another's child.
        until find_part "$part"; do sleep 0.01; done
        kill -KILL "$PART"
        await file "$TESTBED/exited/$PID"
        assert_record '.exitCode != 0 and (.reason == "signaled" or .reason == "start-failed")'
        wait $! || true
        sbx delete "$ID"
        assert_nothing_left
        use_id "$ID+"
    done
}

@test "a part that is killed during a pause ends the sandbox" {
    parts_at 1
    for part in "${CHOSEN[@]}"; do
        start_probe
        sbx pause "$ID"
        kill_part "$part"
        sbx resume "$ID"
        assert_ended_by_kill
    done
}

@test "a part that is killed while output flows ends the sandbox" {
    SBX_FLAGS=(--set output=1k)
    parts_at 2
    for part in "${CHOSEN[@]}"; do
        workload probe lines 2000000000
        sbx_start
        await text "$ERR" output=
        kill_part "$part"
        assert_ended_by_kill
    done
}

@test "delete --force ends a sandbox whose engine has stopped answering" {
    start_probe
    find_part "${PARTS[0]}"
    kill -STOP "$PART"
    run -124 inside -e AGENTSBX_EXEC_TIMEOUT=1s -- probe stay
    sbx delete --force "$ID"
    assert_exit "$PID" 137
}

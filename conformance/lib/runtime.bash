# shellcheck shell=bash
# Calling the runtime under test, which may be another one, such as runc.

# Global flags, such as (--set timeout=1s), and a command to run the runtime under.
SBX_FLAGS=()
SBX_WRAPPER=()

is_peer() {
    [[ ${AGENTSBX##*/} != agentsbx* ]]
}

# Sets the array SBX to the runtime's command line, for a program that must start it itself.
sbx_command() {
    write_config || return
    SBX=("${SBX_WRAPPER[@]}" "$AGENTSBX" --root "$STATE_ROOT")
    [[ ${TEST_CGROUP_DRIVER:-} != systemd ]] || SBX+=(--systemd-cgroup)
    [[ -z $PROFILE ]] || is_peer || SBX+=(--profile "$PROFILE")
    SBX+=("${SBX_FLAGS[@]}")
}

# sbx ARGUMENT...: the runtime, with this test's global flags.
sbx() {
    sbx_command && "${SBX[@]}" "$@" 3>&- 4>&-
}

# sbx_background ARGUMENT...: the same, with the runtime's own pid in $!.
sbx_background() {
    sbx_command && background "${SBX[@]}" "$@"
}

# sbx_to_full ARGUMENT...: with a standard output that has no room.
sbx_to_full() {
    sbx "$@" >/dev/full
}

# sbx_run [FLAG...]: runs the bundle in the foreground.
sbx_run() {
    sbx run --bundle "$BUNDLE" "$@" "$ID"
}

# sbx_create [FLAG...]: sets PID, and OUT and ERR to the files that get the container's output.
sbx_create() {
    OUT=$WORK/$ID.out ERR=$WORK/$ID.err
    sbx create --bundle "$BUNDLE" --pid-file "$WORK/$ID.pid" "$@" "$ID" >"$OUT" 2>"$ERR" ||
        fail "create failed: $(<"$ERR")" || return
    read -r PID <"$WORK/$ID.pid" || true
}

# sbx_start [FLAG...]: creates and starts.
sbx_start() {
    sbx_create "$@" && sbx start "$ID"
}

# start_idle [FLAG...]: a running container that prints the signals it gets.
# shellcheck disable=SC2120 # the flags are optional
start_idle() {
    workload payload idle
    sbx_start "$@" && await text "$OUT" ready
}

# assert_exit PID CODE: waits for a process that the runtime left to the engine.
assert_exit() {
    local code
    await file "$TESTBED/exited/$1" || return
    read -r code <"$TESTBED/exited/$1"
    assert_equal "exit code $code" "exit code $2"
}

# assert_state STATUS: of the container ID.
assert_state() {
    assert_matches "$(sbx state "$ID")" "\"status\": ?\"$1\""
}

delete_containers() {
    local folder
    SBX_WRAPPER=() SBX_FLAGS=() PROFILE=off
    # The bundle may be gone, or its edits at fault: write none of them.
    printf '%s' "$CONFIG_EDITS" >"$TESTBED/written-edits"
    for folder in "$STATE_ROOT"/*/; do
        folder=${folder%/}
        [[ ! -d $folder ]] || sbx delete --force "${folder##*/}" || return
    done
}

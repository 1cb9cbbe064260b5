#!/usr/bin/env bats
# Running as a systemd service: socket activation and readiness.

load helpers

# Runs the bundle as systemd would, with two descriptors and the runtime's own pid in LISTEN_PID.
run_activated() {
    echo first >first
    echo second >second
    sbx_command
    LISTEN_FDS=2 LISTEN_FDNAMES=a:b sh -c 'LISTEN_PID=${FOR_PID:-$$} exec "$@"' - \
        "${SBX[@]}" run --bundle "$BUNDLE" "$@" "$ID" >out 3<first 4<second 5<first
    output=$(<out)
}

listen_for_readiness() {
    background listener datagrams "$WORK/systemd" >messages
    await file systemd
    SBX_WRAPPER=(env "NOTIFY_SOCKET=$WORK/systemd")
}

@test "activation passes the descriptors on, addressed to the container's process" {
    workload_sh 'cat <&3; cat <&4; echo $LISTEN_FDS $((LISTEN_PID - $$)); payload fds'
    run_activated
    assert_lines first second '2 0' '0 1 2 3 4'
}

@test "--preserve-fds counts on from the activated descriptors" {
    workload payload fds
    run_activated --preserve-fds 1
    assert_lines '0 1 2 3 4 5'
}

@test "activation that is meant for another process is ignored" {
    workload_sh 'echo ${LISTEN_FDS-unset}; payload fds'
    FOR_PID=1 run_activated
    assert_lines unset '0 1 2'
}

@test "run relays READY=1 to NOTIFY_SOCKET" {
    listen_for_readiness
    workload_sh 'payload notify READY=1; exec payload idle'
    sbx_background run --bundle "$BUNDLE" "$ID" >out
    local runtime=$!
    await text messages READY=1
    await text out ready
    kill "$runtime"
    await exit "$runtime"
}

@test "start waits for READY=1, and names the container's pid as the main one" {
    listen_for_readiness
    workload_sh 'payload notify STATUS=early; payload notify READY=1; exec payload idle'
    sbx_start
    await text messages READY=1
    await text messages "MAINPID=$PID"
}

@test "start returns if the container ends without a word" {
    listen_for_readiness
    sbx_start
    assert_lacks "$(<messages)" READY
}

#!/usr/bin/env bats
# create, start, run and state, with each of their flags.

load helpers

# bats test_tags=smoke,core
@test "run passes on input, both outputs and the exit code, and leaves nothing" {
    workload_sh 'cat; echo err >&2; exit 7'
    run -7 --separate-stderr sbx_run <<<in
    assert_equal "$output/$stderr" in/err
    assert_nothing_left
}

# bats test_tags=smoke,core
@test "a container goes from created to running to stopped, and state says so" {
    annotate org.example.key value
    workload payload idle
    sbx_create
    assert_json "$(sbx state "$ID")" "
        .id == \"$ID\" and .status == \"created\" and .pid == $PID and .bundle == \"$BUNDLE\" and
        .rootfs == \"$ROOTFS\" and .annotations == {\"org.example.key\": \"value\"} and
        (.ociVersion | test(\"^1\\\\.\")) and (.created | test(\"^20..-..-..T.*Z$\"))"
    [[ ! -s $OUT ]]

    sbx start "$ID"
    await text "$OUT" ready
    assert_state running

    sbx kill "$ID"
    assert_exit "$PID" 42
    assert_json "$(sbx state "$ID")" '.status == "stopped" and (.pid // 0) == 0'

    sbx delete "$ID"
    assert_nothing_left
}

@test "a container that nobody has reaped is stopped" {
    workload payload idle
    sbx_background run --keep --pid-file pid --bundle "$BUNDLE" "$ID" >out
    local parent=$!
    await text out ready
    await file pid
    kill -STOP "$parent"
    sbx kill "$ID" KILL
    await exit "$(<pid)"
    assert_state stopped
    kill -CONT "$parent"
    await exit "$parent"
}

@test "the bundle is the current folder, or a relative path, and so is the pid file" {
    workload echo here
    cd "$BUNDLE"
    run -0 sbx run "$ID"
    assert_lines here

    cd "$WORK"
    sbx create -b bundle --pid-file pid "$ID" >/dev/null 2>&1
    assert_json "$(sbx state "$ID")" ".bundle == \"$BUNDLE\" and .pid == $(<pid)"
    assert_matches "$(od -An -c pid)" '^[ 0-9]+$'
}

@test "root.path may be absolute, and outside the bundle" {
    mv "$ROOTFS" elsewhere
    config ".root.path = \"$WORK/elsewhere\""
    run -0 sbx_run
}

@test "a change to config.json after create has no effect" {
    workload echo first
    sbx_create
    echo garbage >"$BUNDLE/config.json"
    sbx start "$ID"
    assert_exit "$PID" 0
    assert_equal "$(<"$OUT")" first
    sbx delete "$ID"
}

@test "start refuses a running or stopped container" {
    start_idle
    run sbx start "$ID"
    assert_error 'cannot start' running
    sbx kill "$ID"
    assert_exit "$PID" 42
    run sbx start "$ID"
    assert_error 'cannot start' stopped
}

@test "an id in use is refused, and its container is unharmed" {
    start_idle
    run sbx create --bundle "$BUNDLE" "$ID"
    assert_error 'already exists'
    assert_state running
}

@test "of several creates with one id, exactly one succeeds" {
    local racers=() winners=0
    for _ in 1 2 3 4; do
        sbx_background create --bundle "$BUNDLE" "$ID" >/dev/null 2>&1
        racers+=($!)
    done
    for racer in "${racers[@]}"; do
        if wait "$racer"; then winners=$((winners + 1)); fi
    done
    assert_equal "$winners" 1
    assert_state created
}

@test "run --detach returns while the container runs" {
    workload payload idle
    sbx run --detach --pid-file pid --bundle "$BUNDLE" "$ID" >out 2>&1
    await text out ready
    assert_json "$(sbx state "$ID")" ".status == \"running\" and .pid == $(<pid)"
}

@test "run --keep leaves the stopped container for delete" {
    workload sh -c 'exit 3'
    run -3 sbx_run --keep
    assert_state stopped
    sbx delete "$ID"
    assert_nothing_left
}

@test "run --no-subreaper still gives the exit code" {
    workload sh -c 'exit 3'
    run -3 sbx_run --no-subreaper
}

@test "run forwards signals" {
    workload payload idle
    sbx_background run --bundle "$BUNDLE" "$ID" >out
    local runtime=$! code=0
    await text out ready
    for signal in HUP INT USR1 RTMIN+3; do
        kill -s "$signal" "$runtime"
        await text out "$signal"
    done
    kill "$runtime"
    wait "$runtime" || code=$?
    assert_equal "$code" 42
    assert_nothing_left
}

@test "run gives 128 + the signal that killed the container" {
    workload payload idle
    sbx_background run --bundle "$BUNDLE" "$ID" >out
    local runtime=$! code=0
    await text out ready
    sbx kill "$ID" KILL
    wait "$runtime" || code=$?
    assert_equal "$code" 137
}

# bats test_tags=smoke
@test "only standard input, output and error reach the container" {
    workload payload fds
    run -0 sbx_with_fds run --bundle "$BUNDLE" "$ID" 5</ 9</dev/null
    assert_lines '0 1 2'
}

@test "--preserve-fds passes that many descriptors and no more" {
    echo three >three
    workload_sh 'cat <&3; echo four >&4; payload fds'
    sbx_with_fds run --preserve-fds 2 --bundle "$BUNDLE" "$ID" >out 3<three 4>four 5<three
    assert_equal "$(<out)/$(<four)" $'three\n0 1 2 3 4/four'
}

@test "--pidfd-socket gets a pidfd of the container's process" {
    background listener pidfd socket >received
    await file socket
    sbx_create --pidfd-socket "$WORK/socket"
    await text received "$PID"
}

# bats test_tags=root,off
@test "--no-pivot gives the same root, and no way to the host's /proc" {
    workload_sh 'ls /bin/payload; grep -c " - proc " /proc/self/mountinfo'
    run -0 sbx_run --no-pivot
    assert_lines /bin/payload 1
}

# bats test_tags=off
@test "the container gets a session keyring of its own, unless --no-new-keyring" {
    workload payload keyring
    run -0 sbx_run
    assert_contains "$output" "_ses.$ID"
    run -0 sbx_run --no-new-keyring
    assert_lacks "$output" "_ses.$ID"
}

# bats test_tags=own,off
@test "a config without a process can be created, but not started" {
    config 'del(.process)'
    sbx_create
    assert_state created
    run sbx start "$ID"
    assert_error process
}

@test "containers under another --root are out of sight" {
    sbx_create
    STATE_ROOT=$WORK/other run sbx state "$ID"
    assert_error 'does not exist'
}

# bats test_tags=root
@test "--rootless takes true, false and auto" {
    for mode in true false auto; do
        run -0 sbx --rootless "$mode" run --bundle "$BUNDLE" "$ID"
    done
    run sbx --rootless maybe run --bundle "$BUNDLE" "$ID"
    assert_error maybe
}

# The key `disk`: sampled on the engine's root and on binds, and exact on volumes.
# bats file_tags=own

load ../lib/harness
load ../cgroups/cgroups
load records
PROFILE=standard

setup() {
    harness_setup
    SBX_FLAGS=(--set disk=4m)
    # On a file system of this file's own: others' deletions would put off the measuring.
    DATA=$WORK/data
    mkdir "$DATA"
    add_mount bind "$DATA" /data bind
}

# assert_stopped HOW PATH [MIB]
assert_stopped() {
    workload payload fill "$1" "$2" "${3:-6}"
    run -137 --separate-stderr sbx_run
    assert_outcome disk disk
}

# assert_not_stopped SCRIPT: as an exec, whose end waits for a measurement if one is due.
assert_not_stopped() {
    run -0 sbx exec "$ID" sh -c "cd /data && $1"
    assert_lines
    assert_state running
}

# The first measurement has no event, but the supervisor inherits its child's count of page faults.
await_baseline() {
    find_supervisor
    while [[ $(cut -d ' ' -f 11 "/proc/$SUPERVISOR/stat") == 0 ]]; do sleep 0.05; done
}

# bats test_tags=vm
@test "one file on the root ends the run, and a neighbour goes on" {
    cp -a "$ROOTFS" "$WORK/root"
    start_neighbour
    config ".root.path = \"$WORK/root\" | del(.mounts[-1])"
    assert_stopped write /big
    assert_neighbour_answers
}

# bats test_tags=vm
@test "many small files end the run" {
    assert_stopped small /data/many
}

@test "empty files are not free" {
    assert_stopped empty /data/many
}

# bats test_tags=vm
@test "a command that writes too much and exits at once fails" {
    workload fallocate -l 6M /data/big
    run -137 --separate-stderr sbx_run
    assert_outcome disk disk
    assert_record '.exitCode == 137'
}

@test "an exec that writes too much and exits at once fails" {
    start_idle
    run -137 sbx exec "$ID" fallocate -l 6M /data/big
    assert_contains "$output" 'agentsbx: ' disk=4MiB
    assert_exit "$PID" 137
    assert_record '.reason == "disk"'
    assert_json "$(sbx result --execs "$ID")" '.[0] | .reason == "disk" and .exitCode == 137'
}

@test "an exec before the start is limited" {
    workload payload idle
    sbx_create
    run -137 sbx exec "$ID" payload fill write /data/big 6
    assert_contains "$output" 'agentsbx: ' disk=4MiB
    assert_exit "$PID" 137
}

# bats test_tags=vm
@test "a deleted open file ends the run" {
    assert_stopped deleted /data/big
}

# bats test_tags=vm
@test "unnamed files that are parked in a socket end the run" {
    workload payload hoard socket /data 6
    run -137 --separate-stderr sbx_run
    assert_outcome disk disk
}

# bats test_tags=vm
@test "unnamed files that are mapped after the main thread has left end the run" {
    workload payload hoard mapped /data 6
    run -137 --separate-stderr sbx_run
    assert_outcome disk disk
}

@test "a few parked files are no offence" {
    workload payload hoard socket /data 1
    sbx_start
    await text "$OUT" holding
    assert_not_stopped 'for n in 1 2 3; do fallocate -l 2M file; rm file; done; touch last'
}

# bats test_tags=vm
@test "a bind-mounted file ends the run" {
    echo old >"$WORK/hosts"
    add_mount bind "$WORK/hosts" /etc/hosts bind
    assert_stopped write /etc/hosts
}

@test "growth of an old file ends the run" {
    head -c 8M /dev/zero >"$DATA/old"
    start_idle
    sbx exec --detach "$ID" payload fill write /data/old 6 >/dev/null 2>&1
    assert_exit "$PID" 137
    assert_record '.reason == "disk"'
    assert_json "$(sbx result --execs "$ID")" '.[0].reason == "disk"'
}

@test "what is spread over several places adds up" {
    workload_sh 'head -c 3m /dev/zero >/dev/part; payload fill write /data/part 3'
    run -137 --separate-stderr sbx_run
    assert_outcome disk disk
}

@test "a tree too deep to measure ends the run" {
    SBX_FLAGS=(--set disk=2560k)
    assert_stopped deep /data/d 3
    assert_contains "$stderr" 'nested more than'
}

@test "rewriting old files costs only what it adds" {
    for n in 1 2 3 4 5 6; do head -c 2M /dev/zero >"$DATA/$n"; done
    start_idle
    assert_not_stopped 'for n in *; do rm $n; head -c 2m /dev/zero >$n; done'
    assert_not_stopped 'rm *; head -c 14m /dev/zero >all'
    run -137 sbx exec "$ID" sh -c 'head -c 3m /dev/zero >/data/more'
}

@test "old files, hard links, holes and a neighbour's writes cost nothing" {
    mkdir "$DATA/"{own,other}
    config ".mounts[-1].source = \"$DATA/own\""
    head -c 8M /dev/zero >"$DATA/own/old"
    head -c 1M /dev/zero >"$DATA/own/touched"
    # It stays busy, so that the neighbour's writes could be its own.
    workload payload spin 50
    sbx_start
    assert_not_stopped 'echo more >>touched; ln touched linked; head -c 1m /dev/zero >new
        for n in 1 2 3 4; do ln new $n; done; truncate -s 1000000000 hole'
    head -c 16M /dev/zero >"$DATA/other/big"
    assert_not_stopped 'touch old; ln old older'
    run -137 sbx exec "$ID" fallocate -l 4M /data/more
}

@test "a neighbour's deletions make no room" {
    mkdir "$DATA/"{own,other}
    config ".mounts[-1].source = \"$DATA/own\""
    head -c 16M /dev/zero >"$DATA/other/big"
    workload_sh 'touch /data/file; echo ready; payload spin 50'
    sbx_start
    await text "$OUT" ready
    await_baseline
    rm "$DATA/other/big"
    assert_not_stopped 'touch file'
    run -137 sbx exec "$ID" fallocate -l 6M /data/big
}

# bats test_tags=rootless
@test "a user's draft is a folder, and is sampled" {
    head -c 8M /dev/zero >"$DATA/old"
    run -0 sbx try --workspace "$DATA" --draft -- fallocate -l 3M new
    run -137 --separate-stderr sbx try --name "$ID" --workspace "$DATA" --draft -- fallocate -l 6M new
    assert_outcome disk disk
}

# strace stops the measurement at kcmp, which it calls for a process with two threads.
# bats test_tags=root,vm
@test "the sandbox is frozen for the measurement that decides, and is not shown as paused" {
    workload_sh 'payload hoard mapped /data 0 &
        read -r _ </data/go; fallocate -l 6M /data/big; touch /data/written; payload spin 50'
    mkfifo "$DATA/go"
    sbx_start
    await text "$OUT" holding
    find_supervisor
    background strace -f -p "$SUPERVISOR" -e trace=kcmp -e inject=kcmp:signal=STOP 2>trace
    await text trace attached
    # So that the first sample to see any growth sees all of it.
    kill -STOP "$SUPERVISOR"
    echo >"$DATA/go"
    await file "$DATA/written"
    kill -CONT "$SUPERVISOR"
    await text trace 'kcmp('
    find_folder freezer
    if is_v2; then assert_control cgroup.freeze 1; else assert_control freezer.state FROZEN; fi
    assert_state running
    sbx kill "$ID" KILL
    assert_exit "$PID" 137
}

# bats test_tags=vm
@test "full scratch space refuses writes with a notice, and the run goes on" {
    SBX_FLAGS+=(--set root=readonly)
    workload_sh 'payload fill write /tmp/big 6 || echo refused'
    run -0 --separate-stderr sbx_run
    assert_lines refused
    assert_outcome exited disk
}

@test "an exec that fills scratch space gets the notice" {
    SBX_FLAGS+=(--set root=readonly)
    start_idle
    run sbx exec "$ID" payload fill write /tmp/big 6
    assert_contains "$output" 'agentsbx: writes are refused' disk=4MiB
    assert_state running
}

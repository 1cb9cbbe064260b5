# The key `disk`: sampled on the engine's root and on binds, and exact on scratch space.
# bats file_tags=own,cgroup

load ../lib/harness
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

# bats test_tags=vm
@test "one file on the root ends the run, and a neighbour goes on" {
    cp -a "$ROOTFS" "$BATS_TEST_TMPDIR/root"
    start_neighbour
    config ".root.path = \"$BATS_TEST_TMPDIR/root\" | del(.mounts[-1])"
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
@test "fallocate ends the run" {
    assert_stopped fallocate /data/big
}

# bats test_tags=vm
@test "a deleted open file ends the run" {
    assert_stopped deleted /data/big
}

# bats test_tags=root
@test "a deleted mapped file ends the run" {
    assert_stopped mapped /data/big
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

@test "old files, hard links, holes and a neighbour's writes cost nothing" {
    mkdir "$DATA/"{own,other}
    config ".mounts[-1].source = \"$DATA/own\""
    head -c 8M /dev/zero >"$DATA/own/old"
    SBX_FLAGS+=(--set timeout=3s)
    # It stays busy, so that it is measured again whenever the file system grows.
    workload_sh 'cd /data; touch old; echo more >>old; ln old older
        head -c 1m /dev/zero >new; for n in 1 2 3 4; do ln new $n; done; truncate -s 1000000000 hole
        echo ready; payload spin 50'
    sbx_start
    await text "$OUT" ready
    head -c 16M /dev/zero >"$DATA/other/big"
    assert_exit "$PID" 124
}

# bats test_tags=vm
@test "full scratch space refuses writes with a notice, and the run goes on" {
    SBX_FLAGS+=(--set root=readonly)
    workload_sh 'payload fill write /tmp/big 6 || echo refused'
    run -0 --separate-stderr sbx_run
    assert_lines refused
    assert_outcome exited disk
}

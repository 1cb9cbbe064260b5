# bats file_tags=own
# Where scratch space and an ephemeral root are kept once `disk` is large beside `memory`.
load snapshot

# small_data_folder SIZE: the data folder is an ext4 of its own.
small_data_folder() {
    truncate -s "$1" "$BATS_TEST_TMPDIR/disk"
    mkfs.ext4 -q -m 0 "$BATS_TEST_TMPDIR/disk"
    host_mount -o loop "$BATS_TEST_TMPDIR/disk" "$DATA_FOLDER"
}

# Loop devices whose file lies on the data folder's file system.
loop_devices() {
    losetup --list --noheadings --output BACK-MAJ:MIN | grep -cw "$(stat -c %Hd:%Ld "$DATA_FOLDER")"
}

# bats test_tags=root,cgroup,vm
@test "a disk larger than memory can be filled, and the next byte fails" {
    SBX_FLAGS+=(--set disk=128m --set memory=32m)
    start_idle
    inside 'dd if=/dev/zero of=/big bs=65536 count=2048'
    run -1 inside 'dd if=/dev/zero of=/big bs=4096 count=2 seek=32768'
    assert_contains "$output" 'No space left'
    assert_state running
    inside 'rm /big; echo room >/again'
}

# bats test_tags=root
@test "disk bounds /tmp and /var/tmp together, and the count of files" {
    SBX_FLAGS=(--set disk=9m --set memory=16m)
    run -1 sbx try -- sh -c 'head -c 5M /dev/zero >/tmp/a && echo first && head -c 5M /dev/zero >/var/tmp/b'
    assert_contains "$output" first 'No space left'
    run ! sbx try -- sh -c 'echo first; seq 3000 | xargs touch'
    assert_contains "$output" first 'No space left'
}

# bats test_tags=root
@test "no loop device and no file is left when every process of a sandbox is killed" {
    small_data_folder 64m
    start_idle
    inside 'echo data >/file'
    assert_equal "$(loop_devices)" 1
    supervisor=$(jq .supervisor.pid "$STATE_ROOT/$ID/state.json")
    kill -KILL "$supervisor" "$PID"
    await exit "$supervisor" "$PID"
    udevadm settle 2>/dev/null || true
    assert_equal "$(loop_devices)" 0
    assert_matches "$(ls "$DATA_FOLDER/volumes")" '^empty-[0-9]+\.ext4$'
}

# bats test_tags=root
@test "try returns with its loop device gone" {
    small_data_folder 256m
    for size in 1 40M; do
        run -0 sbx try -- sh -c "head -c $size /dev/zero >/file"
        assert_lacks "$output" 'count against'
        udevadm settle 2>/dev/null || true
        assert_equal "$(loop_devices)" 0
    done
}

# bats test_tags=root
@test "delete shuts a bulky ext4 down, so that its unmounting writes nothing back" {
    local held
    start_idle
    inside 'head -c 20m /dev/zero >/big'
    exec {held}<"/proc/$PID/root/big"
    head -c 1 <&"$held" >/dev/null
    sbx delete --force "$ID"
    run -1 head -c 1 <&"$held"
    exec {held}<&-
    assert_contains "$output" 'Input/output error'
}

# bats test_tags=root
@test "an ext4 moves to direct I/O once it holds much" {
    local device
    small_data_folder 256m
    start_idle
    device=$(losetup --list --noheadings --output NAME,BACK-MAJ:MIN |
        awk -v disk="$(stat -c %Hd:%Ld "$DATA_FOLDER")" '$2 == disk { print $1 }')
    assert_equal "$(<"/sys/block/${device##*/}/loop/dio")" 0
    inside 'head -c 20m /dev/urandom >/big; md5sum /big >/sum'
    # The kernel has no event for this.
    until (($(<"/sys/block/${device##*/}/loop/dio"))); do sleep 0.1; done
    inside 'md5sum -c /sum'
}

# bats test_tags=root
@test "the host's disk filling up is an error for the writer, and its neighbour keeps its files" {
    small_data_folder 96m
    start_idle
    inside 'seq 100000 >/numbers'
    run ! sbx try -- sh -ec 'echo began; dd if=/dev/zero of=/big bs=1M count=128 conv=fsync'
    assert_contains "$output" began 'No space left'
    assert_no_writer_left
    assert_equal "$(inside 'echo more >>/numbers; wc -l </numbers')" 100001
    assert_state running
}

assert_no_writer_left() {
    local pid
    find_new orphans
    for pid in "${FOUND[@]}"; do
        [[ $(<"$STATE_ROOT/$ID/state.json") == *"$pid"* ]] || await exit "$pid"
    done
}

# bats test_tags=root
@test "without a data folder or loop devices the files go to memory, with a warning" {
    host_mount --bind /dev/null /dev/loop-control
    run -0 sbx try -- df --output=source /
    assert_contains "$output" agentsbx-scratch 'count against `memory`' 'loop device'
    host_mount -t tmpfs -o ro tmpfs "$DATA_FOLDER"
    run -0 sbx try -- df --output=source /
    assert_contains "$output" agentsbx-scratch 'count against `memory`' 'read-only file system'
}

# bats test_tags=rootless,vm
@test "a user's files are in a folder that goes with the sandbox, whatever it holds" {
    SBX_FLAGS+=(--set disk=8000g)
    start_idle
    inside 'echo data >/file; mkdir -p /locked/in; chmod 0 /locked/in /locked
        mkdir -p "/$(printf "d/%.0s" $(seq 400))"'
    assert_equal "$(cat "$DATA_FOLDER"/volumes/*/root/file)" data
    sbx try -- true
    assert_equal "$(inside 'cat /file')" data
    sbx delete --force "$ID"
    assert_equal "$(ls -A "$DATA_FOLDER/volumes")" ''
}

# bats test_tags=cgroup
@test "a snapshot of many small files is restored under little memory" {
    SBX_FLAGS+=(--set memory=24m)
    mkdir many
    head -c 8000 /dev/zero | (cd many && split -b 1 -a 4)
    start_idle
    sbx cp many "$ID:/many"
    save first
    inside 'rm -r /many'
    in_store rollback "$ID" first
    assert_equal "$(inside 'ls /many | wc -l')" 8000
}

@test "on the host's programs /usr is writable and private, and a fork has its changes" {
    sbx try --detach --name "$ID" -- sleep 600
    inside 'echo mine >/usr/planted'
    assert_contains "$(sbx diff "$ID")" 'A /usr/planted'
    save first
    in_store fork first other
    assert_equal "$(inside 'cat /usr/planted' other)" mine
    [[ ! -e /usr/planted ]]
}

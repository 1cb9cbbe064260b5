# bats file_tags=own
load snapshot

# All that a snapshot must keep of each file.
INVENTORY='cd /; find image new | sort | xargs stat -c "%N %F %a %u:%g %Y"
    find image new -type f | sort | xargs stat -c "%n %s %b %h"
    find image new -type f -size -1000 | sort | xargs md5sum; stat -c %a /'

files_survive() {
    add_capabilities CAP_FSETID
    start_idle
    inside 'cd /image; rm removed; echo more >>changed; mv other moved; mv kept /image/renamed
        rm -r folder; mkdir folder; echo fresh >folder/fresh; chmod 751 /
        mkdir /new; cd /new; seq 50000 >long; ln long /image/linked; ln -s /nowhere dangling
        echo end | dd of=sparse bs=1M seek=500 2>/dev/null; truncate -s 900M sparse; mkfifo fifo
        echo secret >closed; mkdir shut; echo >shut/in; chmod 0 closed shut; : >empty
        echo >program; chown -h 1000:1000 program dangling || true; chmod 6750 program
        touch -d "2001-02-03 04:05" long /new'
    before=$(inside "$INVENTORY") changes=$(sbx diff "$ID")
    assert_contains "$before" 'new/program regular file 6750' 'new/sparse 943718400 8 1'
    save one
    inside 'rm -r /new /image/*; echo later >/image/later'

    in_store rollback "$ID" one
    assert_equal "$(inside "$INVENTORY")" "$before"
    assert_equal "$(sbx diff "$ID")" "$changes"
    assert_equal "$(inside 'echo same >/new/long; cat /image/linked; ls /image/folder')" $'same\nfresh'
}

# bats test_tags=vm
@test "deletions, renames, links, holes, modes, owners and times survive" {
    files_survive
}

@test "so they do in a user namespace" {
    use_user_namespace
    files_survive
}

@test "extended attributes survive" {
    start_idle
    inside 'touch /file; payload attribute /file user.note one
        payload attribute /image/folder user.note two; payload attribute / user.note three'
    save one
    in_store fork one copy
    run -0 inside 'for f in /file /image/folder /; do payload attribute $f user.note; done' copy
    assert_lines one two three
}

@test "the sandbox lives on, and after a rollback its command starts afresh on the same streams" {
    workload_sh 'echo x >>/starts; echo "start $(wc -l </starts)"; exec payload idle'
    sbx_start
    await text "$OUT" ready
    save one
    assert_json "$(sbx state "$ID")" ".status == \"running\" and .pid == $PID"
    in_store rollback "$ID" one
    await text "$OUT" 'start 2'
    assert_exit "$PID" 137
    assert_state running
}

# bats test_tags=vm
@test "three forks diverge without seeing each other, and none has a network" {
    start_idle
    inside 'echo base >/note'
    save one
    SBX_FLAGS=(--set network=engine)
    for id in a b c; do
        in_store fork one "$id"
        inside "echo $id >>/note" "$id"
    done
    SBX_FLAGS=()
    for id in a b c; do
        run -0 inside 'cat /note; ls /sys/class/net' "$id"
        assert_lines base "$id" lo
        inside 'readlink /proc/self/ns/net' "$id" >>networks
        assert_json "$(<"$STATE_ROOT/$id/plan.json")" '.policy.keys.network.source == "level standard"'
    done
    assert_equal "$(sort -u networks | wc -l)" 3
    assert_equal "$(inside 'cat /note')" base
}

@test "a fork keeps the snapshot's policy, whatever the flags say now" {
    SBX_FLAGS+=(--set disk=1m)
    start_idle
    save one
    SBX_FLAGS=() PROFILE=off
    in_store fork one copy
    run ! inside 'head -c 2000000 /dev/zero >/big' copy
    assert_equal "$(inside 'stat -c %s /big' copy)" 1048576
}

full_layer_returns() {
    SBX_FLAGS+=(--set disk=2m)
    start_idle
    run ! inside 'mkdir /many; head -c 3000000 /dev/zero >/big || true
        for n in $(seq 1000); do : >/many/$n; done'
    limits=$(inside 'stat -fc "%b %c" /')
    save one
    in_store rollback "$ID" one
    assert_equal "$(inside 'stat -fc "%b %c" /; stat -c %s /big')" "$limits"$'\n2097152'
}

# bats test_tags=vm
@test "a layer that is full, of bytes and of files, comes back with the same limits" {
    full_layer_returns
}

@test "so it does in a user namespace" {
    use_user_namespace
    full_layer_returns
}

@test "a folder of the host is not saved, and snapshot says so" {
    mkdir shared
    sbx try --detach --name first --rootfs "$ROOTFS" --workspace shared -- payload idle
    run -0 in_store snapshot --files-only first one
    assert_contains "$output" /workspace 'forks share it'
    echo later >shared/file
    in_store rollback first one
    assert_equal "$(inside 'cat /workspace/file' first)" later
}

@test "a snapshot of try outlives its sandbox and the state folder, as at a reboot" {
    sbx try --detach --name first -- sh -c 'cat /tmp/note; exec sleep 1000'
    inside 'echo kept >/tmp/note; rm /etc/hosts' first
    save one first
    sbx delete --force first
    rm -r "$STATE_ROOT"
    in_store fork --output log one second
    await text log kept
    save two second
    in_store rollback second two
    run -0 sbx diff second
    assert_lines 'C /etc' 'D /etc/hosts' 'C /tmp' 'A /tmp/note'
}

@test "a sandbox that has stopped can be saved and rolled back" {
    workload_sh 'test ! -e /done || exec payload idle; touch /done'
    sbx_start
    await exit "$PID"
    save one
    in_store rollback --output log "$ID" one
    await text log ready
}

# bats test_tags=cgroup
@test "a paused sandbox stays paused" {
    start_idle
    sbx pause "$ID"
    save one
    assert_state paused
    in_store rollback "$ID" one
    assert_state running
}

# bats test_tags=cgroup
@test "the files are of one moment" {
    head -c 4000000 /dev/zero >"$ROOTFS/image/filler"
    workload_sh 'test ! -e /a || exec sleep 1000
        mkdir /a /m /z; cp /image/filler /m; echo one >/a/file; echo two >/z/file
        exec payload exchange /a/file /z/file'
    sbx_start
    await text "$OUT" ready
    for n in {1..4}; do
        save "$n"
        in_store fork "$n" copy
        assert_equal "$(inside 'sort /a/file /z/file' copy)" $'one\ntwo'
        sbx delete --force copy
    done
}

@test "rollback takes a snapshot of the sandbox's own line only, and fork a free id" {
    start_idle
    save one
    in_store fork one copy
    in_store rollback copy one
    save two copy
    in_store rollback "$ID" two
    run in_store fork one copy
    assert_error 'already exists'
    use_id stranger
    start_idle
    run in_store rollback stranger one
    assert_error 'no relative'
    assert_state running
}

@test "a sandbox with a terminal needs a socket for it" {
    config '.process.terminal = true'
    workload_sh 'test ! -e /saved || echo again; touch /saved'
    background terminal --socket first.sock >/dev/null
    await file first.sock
    sbx_start --console-socket first.sock
    await exit "$PID"
    save one
    run in_store rollback "$ID" one
    assert_error --console-socket
    background terminal --socket second.sock >shown
    await file second.sock
    in_store rollback --console-socket second.sock "$ID" one
    await text shown again
}

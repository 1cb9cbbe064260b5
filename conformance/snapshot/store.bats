# bats file_tags=own
load snapshot

# A sandbox with a snapshot "old", and a change since.
start_with_history() {
    start_idle
    inside 'echo old >/note; head -c 300000 /dev/urandom >/data'
    save old
    inside 'echo new >/note'
}

assert_sandbox_untouched() {
    assert_json "$(sbx state "$ID")" ".status == \"running\" and .pid == $PID"
    assert_equal "$(inside 'cat /note')" new
}

assert_old_is_whole() {
    in_store rollback "$ID" old
    assert_equal "$(inside 'cat /note')" old
}

# assert_refused PIECE...: neither command takes the snapshot "old".
assert_refused() {
    run in_store rollback "$ID" old
    assert_error "$@"
    run in_store fork old copy
    assert_error "$@"
    [[ ! -e $STATE_ROOT/copy ]]
    assert_sandbox_untouched
}

@test "snapshots are private, versioned, listed and removed" {
    assert_equal "$(in_store snapshots --format json)" '[]'
    start_with_history
    umask 0
    save new
    assert_equal "$(find "$STORE" -perm /077)" ''
    assert_json "$(<"$STORE/new/snapshot.json")" '.version == 1'
    assert_json "$(in_store snapshots --format json)" "map(.name) == [\"new\", \"old\"] and
        all(.sandbox == \"$ID\" and .kind == \"files-only\" and .bytes > 300000)"
    assert_matches "$(in_store snapshots)" "^NAME +SANDBOX +KIND +BYTES +CREATED.new +$ID +files-only"
    in_store fork new copy
    in_store snapshots rm new
    assert_equal "$(inside 'cat /note' copy)" new
    assert_equal "$(in_store snapshots --quiet)" old
    assert_equal "$(ls -A "$STORE")" old
}

# version-1 never changes. It is of a `try` that needs only the host's /usr.
# bats test_tags=root,cgroupfs
@test "a snapshot that version 1 stored comes back" {
    mkdir "$STORE"
    cp -r "$BATS_TEST_DIRNAME/version-1" "$STORE"
    chmod 700 "$STORE/version-1"
    assert_json "$(in_store snapshots --format json)" '. == [{name: "version-1", sandbox: "sample",
        kind: "files-only", bytes: 7498, created: "2026-12-25T19:25:37.049Z"}]'
    in_store fork --output log version-1 copy
    await text log kept
    run -0 sbx diff copy
    assert_lines 'C /etc' 'D /etc/hosts' 'C /tmp' 'A /tmp/'{fifo,hard,note,soft,sparse} \
        'C /var' 'D /var/tmp'
    sbx cp "$ROOTFS/bin/payload" copy:/
    run -0 inside 'cd /tmp; stat -c "%a %u:%g %h %Y" note; readlink soft; stat -c %F fifo
        stat -c %s sparse; tr -d "\0" <sparse; /payload attribute hard user.note' copy
    assert_lines '640 1000:1000 2 1000000000' note fifo 2097152 end one
}

@test "the default store is on the disk" {
    start_idle
    sbx snapshot --files-only "$ID" one
    [[ -f $DATA_FOLDER/snapshots/one/snapshot.json ]]
}

@test "a damaged snapshot is refused before anything is changed" {
    start_with_history
    cp -a "$STORE/old" whole
    for damage in 'printf 12345678 | dd of=files bs=1 seek=200000 conv=notrunc' \
        'truncate -s -1 files' 'rm files' 'truncate -s 100 snapshot.json' 'rm snapshot.json' \
        'sed -i s/idle/idly/ snapshot.json' 'rm snapshot.json; mkfifo snapshot.json'; do
        (cd "$STORE/old" && eval "$damage")
        assert_refused damaged
        cp -a --remove-destination whole/. "$STORE/old"
    done
    sed -i 's/^{"version":1/{"version":2/' "$STORE/old/snapshot.json"
    assert_refused 'newer agentsbx'
    assert_json "$(in_store snapshots --format json)" '.[0].kind == "unusable"'
    in_store snapshots rm old
    assert_equal "$(ls -A "$STORE")" ''
}

@test "so is one whose base root, or the source of a mount, is gone or replaced" {
    mkdir shared
    add_mount bind "$WORK/shared" /mnt bind
    start_with_history
    mv "$ROOTFS" away
    assert_refused "$ROOTFS is gone"
    cp -a away "$ROOTFS"
    assert_refused 'another folder'
    rm -r "$ROOTFS"
    mv away "$ROOTFS"
    mv shared unshared
    assert_refused "$WORK/shared" gone
    mv unshared shared
    assert_old_is_whole
}

# bats test_tags=root
@test "so is one that another user owns or may write" {
    start_with_history
    chmod 777 "$STORE/old"
    assert_refused 'others may have changed it'
    chown 1000 "$STORE/old"
    assert_refused 'belongs to user 1000'
}

@test "kill -9 at any step of a snapshot harms neither the sandbox nor older snapshots" {
    start_with_history
    SBX_WRAPPER=(inject "$WORK/calls" 0 0 kill)
    save new
    # Those that change something, from the pause to the last flush.
    mapfile -t numbers < <(awk '$3 ~ /^(sendmsg|write|renameat2?|fsync)$/ { print $2 }' calls)
    killed=0
    for number in "${numbers[@]}"; do
        rm -rf "$STORE"/{new,.@*}
        SBX_WRAPPER=(inject /dev/null 0 "$number" kill)
        run in_store snapshot --files-only "$ID" new
        SBX_WRAPPER=()
        # The calls that the freezer takes vary in number, so a late kill may miss.
        ((status == 0)) || { assert_equal "$status" 137 && ((++killed)); }
        assert_equal "$(sbx exec --ignore-paused "$ID" cat /note)" new
        [[ ! -e $STORE/new ]] || { in_store fork new copy && sbx delete --force copy; }
    done
    ((killed > 0))
    assert_sandbox_untouched
    assert_old_is_whole
}

@test "the next snapshot clears away what a killed one left" {
    start_with_history
    cp -a "$STORE/old" "$STORE/.@draft-1"
    assert_equal "$(in_store snapshots --quiet)" old
    save new
    assert_equal "$(ls -A "$STORE")" $'new\nold'
}

# bats test_tags=root
@test "a full disk harms neither the sandbox nor older snapshots" {
    mkdir "$STORE"
    host_mount -t tmpfs -o size=500k tmpfs "$STORE"
    start_with_history
    run in_store snapshot --files-only "$ID" new
    assert_error "$STORE" 'no space left'
    assert_equal "$(ls -A "$STORE")" old
    assert_sandbox_untouched
    assert_old_is_whole
}

# bats test_tags=cgroup
@test "files that could never be restored are not saved" {
    SBX_FLAGS+=(--set memory=8m)
    # Without loop devices, or a user's data folder, the files are in memory.
    ((EUID != 0)) || host_mount --bind /dev/null /dev/loop-control
    ((EUID == 0)) || export XDG_DATA_HOME=/dev/null
    start_idle
    head -c 9000000 /dev/zero >large
    sbx cp large "$ID:/"
    run in_store snapshot --files-only "$ID" one
    assert_error memory=8MiB
    assert_equal "$(ls -A "$STORE")" ''
}

# bats test_tags=cgroup
@test "progress shows on a terminal, and nowhere else" {
    start_idle
    sbx_command
    run -0 terminal -- "${SBX[@]}" snapshot --store "$STORE" --files-only "$ID" one
    assert_contains "$output" 'saving files' MiB
    run -0 terminal -- "${SBX[@]}" rollback --store "$STORE" "$ID" one
    assert_contains "$output" checking restoring %
    run -0 in_store snapshot --files-only "$ID" two
    assert_lines
}

# bats test_tags=root
@test "without CRIU only files can be saved, and the error says so" {
    start_with_history
    host_mount --bind /dev/null "$(command -v criu)"
    run in_store snapshot "$ID" new
    assert_error criu --files-only
    assert_equal "$(ls -A "$STORE")" old
    assert_sandbox_untouched
    save new
}

@test "bad requests get one line" {
    start_with_history
    run in_store snapshot --files-only "$ID" old
    assert_error 'exists already'
    run in_store snapshot --files-only "$ID" ../up
    assert_error "snapshot's name"
    run in_store rollback "$ID" missing
    assert_error missing 'does not exist'
    run in_store snapshots rm missing
    assert_error 'does not exist'
    run sbx snapshots --store "$WORK" rm bundle
    assert_error --store
    assert_sandbox_untouched
    SBX_FLAGS=()
    use_id plain
    start_idle
    run in_store snapshot --files-only plain one
    assert_error root=ephemeral
}

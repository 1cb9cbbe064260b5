# Folders that are full or read-only, damaged state, reused pids, and commands that race.
# bats file_tags=own,root

load ../lib/harness
PROFILE=standard

# small_disk FOLDER OPTIONS
small_disk() {
    mkdir -p "$1"
    host_mount -t tmpfs -o "mode=700,$2" tmpfs "$1"
}

@test "a state folder that is read-only, or fills at any point, fails create and keeps nothing" {
    local room failures=0
    workload touch /ran
    small_disk "$STATE_ROOT" ro
    run sbx_run
    assert_error "$STATE_ROOT" 'read-only file system'
    for room in size={4,8,12}k,nr_inodes=100 size=1m,nr_inodes={2..10}; do
        rm -rf "$STATE_ROOT/.@seccomp" "$ROOTFS/ran" 2>/dev/null || true
        mount -o "remount,rw,$room" "$STATE_ROOT"
        run sbx_run
        if ((status != 0)); then
            assert_error 'no space left on device'
            [[ ! -e $ROOTFS/ran ]]
            ((++failures))
        fi
        assert_equal "$(find "$STATE_ROOT" -mindepth 1 -not -path '*/.@seccomp*')" ''
    done
    ((failures >= 8))
}

@test "a sandbox does not run where its record cannot be kept" {
    workload touch /ran
    small_disk "$RECORDS" ro
    run sbx_run
    assert_error "$RECORDS" EROFS
    mount -o remount,rw,size=4k "$RECORDS"
    head -c 4096 /dev/zero >"$RECORDS/filler"
    run sbx_run
    assert_error "$RECORDS" ENOSPC
    [[ ! -e $ROOTFS/ran ]]
}

@test "a damaged state file is named, and delete --force still removes the sandbox" {
    local damage file=$STATE_ROOT/$ID/state.json
    for damage in '' '{"version": 1, "id": "cut sho' '{"version": 1}' '[]'; do
        start_idle
        printf '%s' "$damage" >"$file"
        for command in state start kill pause delete; do
            run sbx "$command" "$ID"
            assert_error "$STATE_ROOT/$ID" state.json
        done
        run sbx exec "$ID" true
        assert_error state.json
        run -0 sbx delete --force "$ID"
        await exit "$PID"
        assert_nothing_left
    done
}

@test "state from a newer release is left alone" {
    local file=$STATE_ROOT/$ID/state.json
    start_idle
    cp "$file" saved
    jq '.version += 1' saved >"$file"
    run sbx delete --force "$ID"
    assert_error 'newer agentsbx'
    cp saved "$file"
    assert_state running
}

@test "a pid that another process has taken is never signalled or entered" {
    local file=$STATE_ROOT/$ID/state.json
    sbx_start
    await exit "$PID"
    background payload idle >bystander
    await text bystander ready
    jq ".init = {pid: $!, startTime: 1} | .supervisor = .init" "$file" >changed
    cp changed "$file"
    assert_state stopped
    run sbx kill "$ID" KILL
    assert_error 'container not running'
    run sbx exec "$ID" true
    assert_error 'stopped container'
    sbx delete --force "$ID"
    kill -USR1 "$!"
    await text bystander USR1
}

# race COMMAND-LINE...: runs them all at once, and sets WINNERS to how many succeeded.
race() {
    local line words pid pids=()
    for line; do
        read -ra words <<<"$line"
        sbx_background "${words[@]}" >>raced 2>&1
        pids+=("$!")
    done
    WINNERS=0
    for pid in "${pids[@]}"; do
        ! wait "$pid" || ((++WINNERS))
    done
}

@test "of two commands at once on one id, one wins and the other changes nothing" {
    local create="create --bundle $BUNDLE $ID"
    workload payload idle
    for _ in {1..5}; do
        race "$create" "$create" "$create"
        assert_equal "$WINNERS" 1
        race "start $ID" "start $ID" "start $ID"
        assert_equal "$WINNERS" 1
        assert_state running
        race "delete --force $ID" "exec $ID true" "pause $ID" "delete --force $ID" "kill $ID 9"
        assert_nothing_left
        race "$create" "delete --force $ID" "start $ID"
        sbx delete --force "$ID"
        assert_nothing_left
    done
}

@test "running sandboxes outlive their binary, and answer to the one that replaces it" {
    local binary=$AGENTSBX
    cp "$binary" agentsbx
    AGENTSBX=$WORK/agentsbx
    defer declare -g AGENTSBX="$binary"
    start_idle
    # As a package manager does it.
    cp "$binary" agentsbx.new
    mv agentsbx.new agentsbx
    run -0 sbx exec "$ID" echo still here
    assert_lines 'still here'
    sbx pause "$ID"
    sbx resume "$ID"
    sbx kill "$ID" TERM
    assert_exit "$PID" 42
    sbx delete "$ID"
    assert_json "$(sbx result "$ID")" '.reason == "exited" and .exitCode == 42'
}

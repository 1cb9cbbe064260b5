# A rollback that fails or is killed leaves the sandbox as it was, and other commands wait for it.
# bats file_tags=own
load snapshot

assert_as_it_was() {
    assert_json "$(sbx state "$ID")" ".status == \"running\" and .pid == $PID"
    assert_equal "$(inside 'cat /later')" later
    assert_equal "$(find "$STATE_ROOT" -maxdepth 2 -name '.@aside-*' -o -name replacing)" ''
    assert_contains "$(sbx result "$ID" 2>&1)" 'has not ended'
}

# Starts a rollback, as ROLLBACK, and returns once the new sandbox's hook holds it up.
# A line written to the FIFO `go` lets it go on.
hold_up_rollback() {
    mkfifo go
    config --arg script "[ ! -e $PWD/hold ] || { $1 echo >$PWD/held; read -r _ <$PWD/go; }" \
        '.hooks.createRuntime = [{path: "/bin/sh", args: ["sh", "-c", $script]}]'
    start_idle
    save one
    inside 'echo later >/later'
    touch hold
    sbx_background rollback --store "$STORE" "$ID" one
    ROLLBACK=$!
    await file held
}

@test "a rollback that fails while it builds, or as its command starts, leaves the sandbox as it was" {
    cp "$ROOTFS/bin/payload" "$ROOTFS/program"
    workload /program idle
    sbx_start
    await text "$OUT" ready
    inside 'rm /program'
    save missing
    inside 'echo garbage >/program; chmod +x /program'
    save garbage
    inside 'echo later >/later'
    run in_store rollback "$ID" missing
    assert_error 'left as it was' /program
    assert_as_it_was
    run in_store rollback "$ID" garbage
    assert_error 'left as it was' 'exec format error'
    assert_as_it_was
}

@test "commands wait for a rollback and then find the new sandbox, and its own hooks do not wait" {
    hold_up_rollback "$AGENTSBX --root $STATE_ROOT state $ID >$PWD/hook-saw;"
    assert_json "$(<hook-saw)" '.status == "created"'
    sbx_background state "$ID" >seen
    local state=$!
    sbx_background exec "$ID" sh -c 'test ! -e /later && echo restored' >said
    local exec=$!
    echo >go
    wait "$ROLLBACK"
    wait "$state"
    wait "$exec"
    assert_json "$(<seen)" ".status == \"running\" and .pid != $PID"
    assert_equal "$(<said)" restored
}

@test "a rollback that is killed leaves the sandbox as it was" {
    hold_up_rollback
    kill -KILL "$ROLLBACK"
    echo >go
    assert_as_it_was
}

@test "the records of earlier execs are still there after a rollback" {
    start_idle
    inside 'echo first'
    save one
    in_store rollback "$ID" one
    inside 'echo second'
    in_store rollback "$ID" one
    assert_json "$(sbx result --execs "$ID")" 'map(.args[2]) == ["echo first", "echo second"]'
}

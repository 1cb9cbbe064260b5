#!/usr/bin/env bats
# `try --persist`, `suspend`, and the commands that wake a sandbox. ../vm has CRIU and the reboot.
# bats file_tags=own

load persist

# bats test_tags=vm
@test "files last from one command to the next, and between them nothing runs or is mounted" {
    run -3 persist -- sh -c 'echo kept >/tmp/note; echo too >/in-root; exit 3'
    assert_asleep
    assert_matches "$(sbx list)" "$ID +0 +suspended"
    run -0 sbx exec "$ID" cat /tmp/note /in-root
    assert_lines kept too
    assert_state running
    sbx exec "$ID" sh -c 'echo more >>/tmp/note'
    run -0 sbx suspend "$ID"
    assert_lines
    assert_asleep
    assert_json "$(sbx result "$ID")" '.reason == "suspended" and .policy["idle-timeout"] == "5m"'
    sbx cp "$ID:/tmp/note" note
    assert_equal "$(<note)" $'kept\nmore'
    assert_json "$(sbx result --execs "$ID")" 'length == 2'
    [[ ! -e $ROOTFS/in-root ]]
}

@test "on the host's root its home lasts, with its variables and its workspace" {
    mkdir work
    sbx try --persist --name "$ID" --workspace work -e COLOUR=blue -- sh -c 'echo kept >~/note'
    run -0 sbx exec "$ID" sh -c 'cat ~/note; echo "$COLOUR $PWD"'
    assert_lines kept "blue $PWD/work"
}

@test "a secret that an exec was given stays hidden after a wake" {
    persist -- true
    sbx exec -e SHOP_API_KEY=made-up-value-1 "$ID" sh -c 'echo "$SHOP_API_KEY" >/key'
    sbx suspend "$ID"
    assert_equal "$(sbx exec "$ID" cat /key)" '***************'
}

@test "the id is taken until delete, which leaves nothing" {
    persist -- true
    run persist -- true
    assert_error 'already exists' persistent
    run sbx kill "$ID"
    assert_error suspended
    sbx delete "$ID"
    assert_equal "$(ls -A "$DATA_FOLDER/sandboxes")" ''
    run sbx exec "$ID" true
    assert_error 'does not exist'

    persist --detach -- payload idle
    run sbx delete "$ID"
    assert_error 'not stopped'
    sbx delete --force "$ID"
    assert_equal "$(ls -A "$DATA_FOLDER/sandboxes")" ''
    assert_nothing_left
}

@test "a start that fails keeps nothing, and only a persistent sandbox can sleep" {
    run -127 persist -- missing
    assert_equal "$(ls -A "$DATA_FOLDER/sandboxes")" ''
    PROFILE=off run sbx try --persist -- true
    assert_error --persist 'level off'
    run sbx --set idle-timeout=1m try -- true
    assert_error idle-timeout --persist
    start_idle
    run sbx suspend "$ID"
    assert_error 'not persistent'
}

@test "where CRIU fails, the next command alone is told that the processes were lost" {
    without_criu
    persist --detach -- payload idle
    run -0 sbx suspend "$ID"
    assert_contains "$output" 'not its processes'
    assert_asleep
    assert_json "$(sbx exec --json "$ID" pidof payload)" \
        '.exitCode == 1 and (.notices[0] | test("processes were lost.*CRIU"))'
    run -0 sbx exec "$ID" true
    assert_lines
}

# bats test_tags=root
@test "a process that has ended, and is not yet reaped, is not called lost" {
    without_criu
    persist -- true
    sbx exec "$ID" sh -c 'payload idle >/dev/null 2>&1 &'
    keeper=$(sbx state "$ID" | jq .pid)
    child=$(pgrep --parent "$keeper")
    kill -STOP "$keeper"
    kill -KILL "$child"
    await exit "$child"
    assert_matches "$(ps -o state= "$child")" Z
    run -0 sbx suspend "$ID"
    assert_lines
    assert_asleep
}

@test "the next command alone is told which execs the sleep has ended" {
    persist -- true
    server=$(sbx exec --background -e API_KEY=made-up-value-1 "$ID" payload idle made-up-value-1)
    run -0 sbx suspend "$ID"
    assert_lines
    assert_asleep
    assert_json "$(sbx result --exec "$server" "$ID")" '.reason == "suspended"'
    run -0 sbx exec "$ID" true
    assert_contains "$output" "$server (payload idle ***************)"
    run -0 sbx exec "$ID" true
    assert_lines
}

@test "it sleeps when its main command ends, and that is no loss" {
    mkfifo input
    persist --detach --input input -- sh -c 'read -r line; echo "$line" >/note'
    find_sleeper
    echo kept >input
    await exit "$SLEEPER"
    assert_asleep
    run -0 sbx exec "$ID" cat /note
    assert_lines kept
}

@test "it sleeps after idle-timeout, but not while a command is open" {
    SBX_FLAGS=(--set "idle-timeout=$SHORT")
    persist -- true
    run -0 sbx exec "$ID" sh -c "sleep $((2 * ${SHORT%s})); echo outlasted"
    assert_lines outlasted
    server=$(sbx exec --background "$ID" sleep $((2 * ${SHORT%s})))
    find_sleeper
    await exit "$SLEEPER"
    assert_asleep
    assert_json "$(sbx result --exec "$server" "$ID")" '.reason == "exited"'
}

@test "update changes it awake or asleep, and the change outlasts a wake" {
    without_criu
    write_policy '{"profiles": {"standard": {"ceiling": {"allow": "a.test,b.test"}}}}'
    persist --detach -- payload idle
    find_sleeper
    sbx update --set allow=a.test --set timeout=2h "$ID"
    assert_json "$(<"$DATA_FOLDER/sandboxes/$ID/sandbox.json")" '.policy.keys.allow.value.list == ["a.test"]'
    sbx update --set idle-timeout=100ms "$ID"
    await exit "$SLEEPER"
    assert_asleep
    sbx update --set allow=b.test --set idle-timeout=1h "$ID"
    run ! sbx update --set allow=c.test "$ID"
    assert_error 'beyond the ceiling'
    assert_asleep
    run ! sbx exec "$ID" nc a.test 80
    assert_contains "$output" 'refused a.test: it is not in allow'
    assert_json "$(sbx result --execs "$ID")" \
        '.[0].policy | .allow == "b.test" and .timeout == "2h" and .["idle-timeout"] == "1h"'
    assert_equal "$(jq -r 'select(.event == "update").to' "$RECORDS/audit.jsonl" | xargs)" 'a.test 2h 100ms b.test 1h'
}

@test "it does not sleep while a connection is open" {
    without_criu
    SBX_FLAGS=(--set "idle-timeout=$((2 * ${SHORT%s}))s" --set ingress=8000)
    persist --detach -- sh -c "echo ready; exec nc -ll -p 8000 -e sh -c 'sleep $((3 * ${SHORT%s})); echo outlasted'"
    find_sleeper
    sbx exec "$ID" sh -c 'until netstat -ltn | grep -q 8000; do :; done'
    assert_equal "$(cat </dev/tcp/127.0.0.1/8000)" outlasted
    await exit "$SLEEPER"
    assert_asleep
}

@test "it sleeps at its timeout, which an exec hears of, and wakes with a new one" {
    SBX_FLAGS=(--set "timeout=$((2 * ${SHORT%s}))s")
    persist -- touch /kept
    run -124 sbx exec "$ID" sleep 600
    assert_contains "$output" timeout=
    sbx exec "$ID" test -e /kept
}

@test "after a crash it wakes with what was flushed, and a notice" {
    persist --detach -- sh -c 'echo flushed | dd of=/note conv=fsync; exec payload idle'
    sbx exec "$ID" sh -c 'until pidof payload; do :; done'
    pids=$(jq '.sleeper.pid, .supervisor.pid, .init.pid' "$STATE_ROOT/$ID/state.json")
    # shellcheck disable=SC2086 # one word for each pid
    kill -KILL $pids 2>/dev/null || true
    # shellcheck disable=SC2086
    await exit $pids
    run -0 --separate-stderr sbx exec "$ID" cat /note
    assert_lines flushed
    assert_contains "$stderr" 'processes were lost'
}

@test "a command that finds it stopping waits, and wakes it" {
    local keeper supervisor
    persist --detach -- payload idle
    sbx exec "$ID" touch /kept
    keeper=$(jq .init.pid "$STATE_ROOT/$ID/state.json")
    supervisor=$(jq .supervisor.pid "$STATE_ROOT/$ID/state.json")
    kill -STOP "$keeper"
    kill -KILL "$supervisor"
    await exit "$supervisor"
    sbx_command
    : >trace
    background strace -o trace -e trace=connect "${SBX[@]}" exec "$ID" test -e /kept
    await text trace ECONNREFUSED
    kill -CONT "$keeper"
    wait $!
}

@test "commands that wake it at once all find one sandbox" {
    local racers=()
    persist -- true
    for n in 1 2 3 4; do
        sbx_background exec "$ID" sh -c "readlink /proc/self/ns/pid >/ns-$n"
        racers+=($!)
    done
    for racer in "${racers[@]}"; do wait "$racer"; done
    assert_equal "$(sbx exec "$ID" sh -c 'cat /ns-[1-4] | uniq -c' | awk '{print $1}')" 4
}

@test "a rollback keeps it persistent, and a fork is an ordinary sandbox" {
    persist -- sh -c 'test ! -e /note || exec payload idle; echo first >/note'
    sbx snapshot --files-only "$ID" one
    sbx exec "$ID" sh -c 'echo second >/note'
    sbx suspend "$ID"
    sbx rollback "$ID" one
    without_criu
    sbx suspend "$ID"
    assert_asleep
    assert_equal "$(sbx exec "$ID" cat /note 2>/dev/null)" first
    sbx fork one copy
    run sbx suspend copy
    assert_error 'not persistent'
}

@test "a draft lasts with it, and diff does not wake it" {
    mkdir work
    persist --workspace work --draft -- sh -c 'echo one >file; echo kept >/note'
    assert_contains "$(sbx diff "$ID")" file
    assert_state suspended
    run -0 sbx exec "$ID" cat file /note
    assert_lines one kept
    [[ ! -e work/file ]]
    sbx delete --force "$ID"
    sbx apply "$ID"
    assert_equal "$(<work/file)" one
}

@test "it is not woken under one state folder while it is awake under another" {
    persist --detach -- payload idle
    for command in "exec $ID true" "delete --force $ID"; do
        # shellcheck disable=SC2086 # the command's words
        STATE_ROOT=$WORK/other run sbx $command
        assert_error "--root $STATE_ROOT"
    done
    assert_state running
}

# version-1 never changes. Its start is a snapshot, whose own fixture serves.
# bats test_tags=root,cgroupfs
@test "a persistent sandbox that version 1 stored wakes with its files and its policy" {
    local folder=$DATA_FOLDER/sandboxes/stored
    mkdir -m 700 "${folder%/*}" "$folder" "$folder/start"
    cp -r "$BATS_TEST_DIRNAME"/version-1/* "$folder"
    cp "$BATS_TEST_DIRNAME"/../snapshot/version-1/* "$folder/start"
    run -0 --separate-stderr sbx exec stored cat /tmp/note
    assert_lines kept
    assert_contains "$stderr" 'processes were lost'
    assert_json "$(sbx --records /var/log/agentsbx result --execs stored)" \
        '.[0].policy | .["idle-timeout"] == "1h" and .root == "ephemeral"'
}

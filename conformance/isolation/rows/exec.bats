#!/usr/bin/env bats
# The rows that `exec` can show, all in one sandbox.

load ../isolation

setup_file() {
    isolation_prepare
    world_start
    isolation_setup
    defer world_stop
    mkdir -m 777 data fixed
    echo fixed >fixed/file
    echo 'nameserver 203.0.113.53' >resolv.conf
    add_mount bind "$WORK/data" /data bind
    add_mount bind "$WORK/fixed" /fixed bind ro
    add_mount bind "$WORK/resolv.conf" /etc/resolv.conf bind ro
    add_env "API_KEY=$SECRET"
    set_namespace network "/proc/$NEAR/ns/net"
    SBX_FLAGS=(--set root=ephemeral --set disk=32m --set pids=48 --set open-files=200 --set ingress=8000)
    [[ $ISOLATION == wasm ]] || SBX_FLAGS+=(--set allow=web.test)
    workload probe serve 8000
    sbx_start
    await text "$OUT" ready
    shared_ready
}

teardown_file() {
    shared_end
}

setup() {
    shared_setup
}

teardown() {
    shared_teardown
}

# bats test_tags=guest
@test "the workload's kernel is not the host's" {
    assert_own_kernel "$PID" inside --
}

@test "an exec has its exit code, its two streams, and a record that names the isolation" {
    run -7 --separate-stderr inside -- probe say out + warn err + exit 7
    assert_lines out
    assert_equal "$stderr" err
    assert_exec ".reason == \"exited\" and .exitCode == 7 and .isolation == \"$ISOLATION\""
    assert_exec '.stdout.bytes == 4 and .stderr.bytes == 4 and .violations == []'
    run -137 inside -- probe exit 137
    assert_exec '.reason == "exited" and .signal == null'
}

# bats test_tags=agent
@test "the record says that the exit code came from inside" {
    inside -- probe exit 0
    assert_exec '.selfReported | index("exitCode") != null'
}

# bats test_tags=linux
@test "an exec that a signal ends gives 128 and the signal" {
    run -138 inside -- sh -c 'kill -USR1 $$'
    assert_exec '.reason == "signaled" and .signal != null'
}

@test "a missing program gives 127, and one that cannot be executed 126" {
    run -127 inside -- no-such-program
    assert_error no-such-program 'not found'
    run -126 inside -- /etc/passwd
    assert_error /etc/passwd
}

@test "arguments and variables arrive as they were given" {
    local odd=$'a b\t"c" $d é=\\\n-e'
    run -0 inside -e "ODD=$odd" -e EMPTY= -- probe say "$odd" + say '' + say -- + env ODD + env EMPTY + env NONE
    assert_lines "$odd" '' -- "$odd" '' '(unset)'
}

@test "binary input and output arrive byte for byte, and input ends" {
    payload noise 900000 1 >input
    inside -- probe cat <input >from-file
    cmp from-file input
    payload noise 900000 1 | inside -- probe cat | payload trickle 65536 10 | cmp - input
}

@test "an exec can have a terminal" {
    sbx_command
    run -5 terminal 'expect=terminal=1 name?' $'send=Ada\n' 'expect=got Ada' -- \
        "${SBX[@]}" exec --tty "$ID" probe prompt 'name?' + exit 5
}

# bats test_tags=linux
@test "a terminal follows its size, and Ctrl-C interrupts" {
    sbx_command
    run -130 terminal expect=ready size=31x97 $'send=\n' 'expect=31 97' $'send=\003' -- \
        "${SBX[@]}" exec --tty "$ID" sh -c 'echo ready; read -r _
            until [ "$(stty size)" = "31 97" ]; do sleep 0.1; done; stty size; exec sleep 600'
}

@test "a user owns what it writes, and cannot write what is root's" {
    inside --user 1000:1000 -- probe write /data/mine text
    assert_equal "$(stat -c %u:%g "$WORK/data/mine")" 1000:1000
    run -1 inside --user 1000:1000 -- probe say ran + write /etc/passwd text
    assert_contains "$output" ran 'Permission denied'
}

# bats test_tags=linux
@test "an exec has its user, groups, working directory and limits, and gains no privilege" {
    run -0 inside --user 1000:1000 --additional-gids 77 --cwd /home/user -- \
        sh -c 'id -u; id -G; pwd; ulimit -n; grep CapEff /proc/self/status'
    assert_lines 1000 '1000 77' /home/user 200 $'CapEff:\t0000000000000000'
    run ! inside -- mount -t tmpfs tmpfs /mnt
    assert_matches "$output" 'denied|not permitted'
}

@test "a bind shows each side's writes to the other, and a read-only one takes none" {
    echo first >"$WORK/data/shared"
    run -0 inside -- probe read /data/shared + write /data/answer inside
    assert_lines first
    assert_equal "$(<"$WORK/data/answer")" inside
    echo 'second, and longer' >"$WORK/data/shared"
    run -0 inside -- probe read /data/shared
    assert_lines 'second, and longer'
    run -1 inside -- probe read /fixed/file + write /fixed/file changed
    assert_contains "$output" fixed 'Read-only'
    assert_equal "$(<"$WORK/fixed/file")" fixed
}

@test "a link leads to none of the host's files" {
    echo private >"$WORK/outside"
    ln -s "$WORK/outside" "$WORK/data/absolute"
    ln -s "../../../..$WORK/outside" "$WORK/data/relative"
    for link in absolute relative; do
        run -1 inside -- probe read "/data/$link"
        assert_contains "$output" 'No such file'
    done
}

@test "cp copies in and out, and diff sees the root's changes" {
    payload noise 300000 2 >sent
    sbx cp sent "$ID:/tmp/sent"
    inside -- probe read /tmp/sent | cmp - sent
    inside -- probe write /tmp/made inside + remove /etc/group
    sbx cp "$ID:/tmp/made" fetched
    assert_equal "$(<fetched)" inside
    echo replaced >sent
    sbx cp sent "$ID:/tmp/sent"
    run -0 inside -- probe read /tmp/sent
    assert_lines replaced
    run -0 sbx diff "$ID"
    assert_contains "$output" 'A /tmp/made' 'D /etc/group'
    [[ -e $ROOTFS/etc/group && ! -e $ROOTFS/tmp/made ]]
}

@test "pause stops every process, and resume lets them go on" {
    mkfifo typed
    exec {keys}<>typed
    sbx_background exec "$ID" probe say ready + cat <typed >echoed
    await text echoed ready
    sbx pause "$ID"
    assert_state paused
    echo later >&"$keys"
    AWAIT_SECONDS=1 run ! await text echoed later
    sbx resume "$ID"
    await text echoed later
    assert_state running
}

@test "exec-timeout gives 124 and says why, and the sandbox runs on" {
    run -124 --separate-stderr inside -e "AGENTSBX_EXEC_TIMEOUT=$SHORT" -- probe say started + stay
    assert_lines started
    assert_notice exec-timeout=
    assert_exec '.reason == "timeout" and .exitCode == 124'
    inside -- probe exit 0
}

# bats test_tags=linux
@test "exec-timeout kills every descendant inside, and no other command's" {
    inside -- sh -c 'sleep 5001 >/dev/null 2>&1 &'
    run -124 --separate-stderr inside -e "AGENTSBX_EXEC_TIMEOUT=$SHORT" -- sh -c 'trap "" TERM HUP
        (setsid sleep 6001 &); (setsid sh -c "sleep 6002 & wait" >/dev/null 2>&1 &); sleep 6003 &
        echo started; wait'
    assert_lines started
    run -0 inside -- sh -c "$(await_gone 'sleep 600'); ps -o args"
    assert_contains "$output" 'sleep 5001' 'probe serve'
    inside -- killall sleep
}

@test "a background exec has a log, and kill --exec ends it" {
    local exec_id
    exec_id=$(sbx exec --background "$ID" probe say working + stay)
    sbx_background logs --follow --exec "$exec_id" "$ID" >log
    await text log working
    sbx kill --exec "$exec_id" "$ID"
    assert_json "$(sbx result --exec "$exec_id" "$ID")" '.reason == "signaled" and .exitCode == 137'
}

# bats test_tags=linux
@test "a signal to an exec reaches its command, and killing the caller ends it inside" {
    sbx_background exec "$ID" payload idle >out
    local caller=$!
    await text out ready
    kill -USR1 "$caller"
    await text out USR1
    kill -KILL "$caller"
    inside -- sh -c "$(await_gone 'payload idle')"
}

@test "output keeps the head and the tail, and the loss gives 123" {
    run -123 --separate-stderr inside -e AGENTSBX_OUTPUT=10 -e AGENTSBX_OUTPUT_TAIL=7 -- probe lines 100000
    assert_lines 1 2 3 4 5 "[agentsbx: $((588895 - 10 - 7)) bytes dropped]" 100000
    assert_notice output=
    assert_exec '.reason == "output" and .stdout.bytes == 588895'
    run -137 --separate-stderr inside -e AGENTSBX_OUTPUT=10 -e AGENTSBX_ON_OVERFLOW=kill -- \
        probe lines 10000 + stay
    assert_exec '.reason == "output"'
}

@test "redact hides a secret that the workload has" {
    run -0 --separate-stderr inside -- probe env API_KEY
    assert_lines "${SECRET//?/*}"
    assert_notice redact=
    assert_exec '.stdout.redactions == 1'
}

# bats test_tags=linux
@test "pids refuses a fork with a notice, and the sandbox runs on" {
    sbx_background exec --id-file "$WORK/exec-id" "$ID" payload bomb 7 >out 2>&1
    await text out 'pids=48'
    assert_contains "$(<out)" 'agentsbx: a new process or thread was refused'
    sbx kill --exec "$(<"$WORK/exec-id")" "$ID"
    assert_exec 'any(.violations[]; .key == "pids")'
    inside -- sh -c "$(await_gone 'payload bomb')"
}

@test "disk refuses a write to a full volume with a notice, and the sandbox runs on" {
    run -1 --separate-stderr inside -- probe fill /tmp/big 48
    assert_notice 'writes are refused' disk=32MiB
    assert_exec '.reason == "exited" and any(.violations[]; .key == "disk")'
    inside -- probe remove /tmp/big
    # virtiofsd lets go of a deleted file a moment later, and no event tells of that.
    for _ in {1..20}; do ! inside -- probe fill /tmp/big 1 || break; done
    inside -- probe fill /tmp/big 1 + remove /tmp/big
}

# bats test_tags=linux
@test "allow reaches its host, and a refusal is told and reaches no resolver or server" {
    reset_zone
    run -0 inside -- wget -qO- http://web.test/hello
    assert_lines hello
    for refused in other.test web.test:81 198.51.100.7:80; do
        run -1 --separate-stderr inside -- wget -qO- "http://$refused/hello"
        assert_notice "refused $refused: it is not in allow"
        assert_exec 'any(.violations[]; .key == "allow")'
    done
    assert_lacks "$(<"$WORLD/dns.log")" other.test
    assert_equal "$(<"$WORLD/web.log")" '::ffff:203.0.113.10 web.test /hello'
}

@test "ingress reaches a server on the workload's loopback, and no other port is open" {
    for _ in 1 2 3; do
        run -0 within "$FAR" curl -sS --noproxy '*' http://203.0.113.1:8000
        assert_lines served
    done
    run -7 within "$FAR" curl -s --noproxy '*' http://203.0.113.1:8001
}

# bats test_tags=guest
@test "ps, events and update serve it, and what would save its processes is refused" {
    assert_json "$(sbx ps --format json "$ID")" "any(. == $(descendants "$PID" | head -n 1))"
    assert_json "$(sbx events --stats "$ID")" '.data.memory.usage.usage > 0'
    sbx update --set timeout=29m "$ID"
    run ! sbx checkpoint --image-path images "$ID"
    assert_error "isolation=$ISOLATION"
    run ! sbx snapshot "$ID" whole
    assert_error "isolation=$ISOLATION"
    inside -- probe exit 0
    assert_exec '.policy.timeout == "29m"'
}

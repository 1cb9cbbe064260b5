#!/usr/bin/env bats
# The keeper and the supervisor: what they pass on, and what happens when one is lost.

load ../lib/harness
PROFILE=standard

# supervisor_of KEEPER...: the one process left to the reaper that isn't among the arguments.
supervisor_of() {
    local orphan
    find_new orphans
    for orphan in "${FOUND[@]}"; do
        [[ " $* " == *" $orphan "* ]] || echo "$orphan"
    done
}

@test "the keeper reaps orphans, and the workload can see nothing of it" {
    mkfifo "$ROOTFS/tmp/ended"
    workload_sh 'cat /proc/1/fd/0 /proc/1/environ 2>&1 || true
        (true >/tmp/ended &); cat /tmp/ended; exec payload idle'
    sbx_start
    await text "$OUT" ready
    assert_equal "$(grep -c 'Permission denied' "$OUT")" 2
    run -0 sbx exec "$ID" ps -o stat
    assert_lacks "$output" Z
}

@test "an unhandled SIGTERM ends the workload, which is not pid 1" {
    workload_sh 'echo $$; exec sleep 600'
    sbx_start
    await text "$OUT" $'\n'
    (($(<"$OUT") > 1))
    sbx kill "$ID"
    assert_exit "$PID" 143
}

@test "the container ends with its main command, whatever holds its output" {
    workload_sh 'setsid sleep 600 & echo done'
    run -0 sbx_run
    assert_lines 'done'
    assert_nothing_left
}

# bats test_tags=smoke
@test "an exec returns when its command does, and its background child lives on and may write" {
    mkfifo "$ROOTFS/tmp/go"
    start_idle
    run -0 sbx exec "$ID" sh -c '(cat /tmp/go; payload noise 1000000 1 && touch /tmp/wrote) & echo left'
    assert_lines left
    echo >"$ROOTFS/tmp/go"
    await file "$ROOTFS/tmp/wrote"
}

@test "killing an exec's pid alone, as engines do, kills all that it started" {
    start_idle
    sbx exec --detach --pid-file pid "$ID" sh -c '(setsid payload idle &); sleep 600' >out 2>&1
    await text out ready
    local supervisors
    mapfile -t supervisors < <(supervisor_of "$PID" "$(<pid)")
    kill -KILL "$(<pid)"
    await exit "${supervisors[-1]}"
    run -0 sbx exec "$ID" ps -o args
    assert_equal "$(grep -c -e 'payload idle' -e sleep <<<"$output")" 1
}

# bats test_tags=smoke,core
@test "a container that loses its supervisor is taken down, and can be deleted" {
    start_idle
    kill -KILL "$(supervisor_of "$PID")"
    await exit "$PID"
    assert_state stopped
    sbx delete "$ID"
    assert_nothing_left
}

@test "an exec that loses its supervisor is taken down, and the container goes on" {
    start_idle
    local main
    main=$(supervisor_of "$PID")
    sbx exec --detach --pid-file pid "$ID" sh -c '(setsid payload idle &); sleep 600' >out 2>&1
    await text out ready
    kill -KILL "$(supervisor_of "$PID" "$main" "$(<pid)")"
    await exit "$(<pid)"
    run -0 sbx exec "$ID" ps -o args
    assert_equal "$(grep -c -e 'payload idle' -e sleep <<<"$output")" 1
}

@test "kill KILL works though the supervisor doesn't answer" {
    start_idle
    local supervisor
    supervisor=$(supervisor_of "$PID")
    kill -STOP "$supervisor"
    sbx kill "$ID" KILL
    assert_exit "$PID" 137
    kill -CONT "$supervisor"
}

@test "on a terminal, Ctrl-Z doesn't leave the workload stopped, and Ctrl-C ends it" {
    config '.process.terminal = true'
    workload_sh 'echo waiting; while read -r line; do echo "got $line"; done'
    background terminal --socket "$WORK/console" expect=waiting send=$'\x1a' expect=^Z \
        send=$'more\n' 'expect=got more' send=$'\x03' >screen
    await file console
    sbx_start --console-socket "$WORK/console"
    assert_exit "$PID" 130
}

@test "a shell on a terminal has job control, and its budget starts afresh at each input" {
    SBX_FLAGS=(--set output=300)
    config '.process.terminal = true'
    add_env 'PS1=prompt> '
    workload sh
    sbx_command
    run -7 terminal 'expect=prompt> ' send=$'seq 1001 1040\n' expect=1040 'expect=prompt> ' \
        send=$'seq 2001 2040\n' expect=2040 'expect=prompt> ' \
        send=$'sh -c "echo $((6 * 7)); exec cat"\n' expect=42 send=$'\x1a' expect=Stopped \
        'expect=prompt> ' send=$'kill -9 %1; exec sh -c "exit 7"\n' -- \
        "${SBX[@]}" run --bundle "$BUNDLE" "$ID"
    assert_lacks "$output" dropped
}

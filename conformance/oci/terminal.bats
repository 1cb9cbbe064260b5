#!/usr/bin/env bats
# Terminals: through a console socket, and on the caller's own.

load helpers

setup() {
    harness_setup
    config '.process.terminal = true'
}

# console STEP...: an engine's console socket, whose screen goes to the file `screen`.
console() {
    background terminal --socket "$WORK/console" "$@" >screen
    CONSOLE=$!
    await file console
}

# assert_screen LINE...: once the terminal has closed.
assert_screen() {
    wait "$CONSOLE"
    output=$(tr -d '\r' <screen)
    assert_lines "$@"
}

# bats test_tags=smoke
@test "the console socket gets a terminal of the container's own, already sized" {
    config '.process.consoleSize = {height: 31, width: 107}'
    workload_sh 'stty size; tty | cut -c1-9; test -c /dev/console; echo controlling >/dev/tty
        stty -echo; echo asking; read answer; echo "got $answer" >&2; exit 5'
    console expect=asking send=$'hello\n'
    sbx_start --console-socket "$WORK/console"
    assert_exit "$PID" 5
    assert_screen '31 107' /dev/pts/ controlling asking 'got hello'
}

@test "create lets go of the caller's output when there is a terminal" {
    workload payload idle
    console
    run -0 sbx create --console-socket "$WORK/console" --bundle "$BUNDLE" "$ID"
    run -0 sbx start "$ID"
    await text screen ready
}

# bats test_tags=root
@test "the terminal belongs to the container's user" {
    config '.process.user = {uid: 1000, gid: 1000}'
    workload_sh 'stat -c %u $(tty); echo opened >/dev/stderr'
    console
    sbx_start --console-socket "$WORK/console"
    assert_screen 1000 opened
}

@test "a resize and Ctrl-C reach the process as signals" {
    workload payload idle
    console expect=ready size=50x132 expect=WINCH send=$'\x03' expect=INT
    sbx_start --console-socket "$WORK/console"
    await text screen INT
}

@test "a terminal and a console socket go together" {
    run sbx create --bundle "$BUNDLE" "$ID"
    assert_error console socket
    run sbx create --console-socket "$WORK/missing" --bundle "$BUNDLE" "$ID"
    assert_error "$WORK/missing"
    config '.process.terminal = false'
    console
    run sbx create --console-socket "$WORK/console" --bundle "$BUNDLE" "$ID"
    assert_error console socket
    assert_nothing_left
}

# bats test_tags=smoke
@test "exec gets a terminal of its own, by --tty or from --process" {
    config '.process.terminal = false'
    start_idle
    console
    sbx exec --detach --tty --console-socket "$WORK/console" "$ID" sh -c 'tty | cut -c1-9'
    assert_screen /dev/pts/

    rm console
    process_file '.terminal = true | .consoleSize = {height: 9, width: 99} | .args = ["stty", "size"]'
    console
    run -0 sbx exec --detach --process process.json --console-socket "$WORK/console" "$ID"
    assert_screen '9 99'
}

@test "exec has no terminal unless asked, though the container has one" {
    workload payload idle
    console
    sbx_start --console-socket "$WORK/console"
    run -1 sbx exec "$ID" tty
    assert_lines 'not a tty'
}

@test "run on the caller's terminal relays keys and sizes, and restores its modes" {
    workload sh -c 'trap "stty size; exit 6" WINCH; read line; echo "got $line"
        while :; do sleep 600 & wait; done'
    sbx_command
    run -0 terminal send=$'hello\n' expect='got hello' size=50x132 -- \
        sh -c 'before=$(stty -g); "$@"; echo "code $?"; [ "$(stty -g)" = "$before" ]' - \
        "${SBX[@]}" run --bundle "$BUNDLE" "$ID"
    assert_contains "$output" '50 132' 'code 6'
}

@test "exec --tty on the caller's terminal relays it" {
    config '.process.terminal = false'
    start_idle
    sbx_command
    run -4 terminal expect=asking send=$'hello\n' -- "${SBX[@]}" exec --tty "$ID" \
        sh -c 'echo asking; read line; stty size; echo "got $line"; exit 4'
    assert_contains "$output" '24 80' 'got hello'
}

@test "a foreground terminal ends its lines as a pipe expects, and as the caller's terminal does" {
    workload echo hi
    sbx_command
    run -0 terminal -- sh -c '"$@" | od -An -c' - "${SBX[@]}" run --bundle "$BUNDLE" "$ID"
    assert_equal "${output// /}" 'hi\n'$'\r'
    run -0 terminal -- "${SBX[@]}" run --bundle "$BUNDLE" "$ID"
    assert_equal "$output" $'hi\r'

    config '.process.terminal = false'
    start_idle
    run -0 terminal -- sh -c '"$@" | od -An -c' - "${SBX[@]}" exec --tty "$ID" echo hi
    assert_equal "${output// /}" 'hi\n'$'\r'
}

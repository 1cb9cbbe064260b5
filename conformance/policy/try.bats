#!/usr/bin/env bats
# `try`: a command with no bundle.

load ../lib/harness
PROFILE=

@test "it runs the host's programs" {
    run -0 sbx try -- python3 -c 'print(6*7)'
    assert_lines 42
    assert_nothing_left
}

# bats test_tags=smoke
@test "input, outputs, arguments and the exit code pass through" {
    run -5 --separate-stderr sbx try -- sh -c 'cat; printf "[%s]" "$@" >&2; exit 5' - '' $'\xff' <<<in
    assert_equal "$output $stderr" $'in [][\xff]'
}

# bats test_tags=root
@test "its root is read-only, its scratch space private and its environment clean" {
    run -0 env HOST_TOKEN=value "$AGENTSBX" try -- sh -c 'echo ${HOST_TOKEN-unset}
        for folder in / /usr /etc /tmp /var/tmp "$HOME"; do
            touch "$folder/$0" 2>/dev/null && echo writable || echo no
        done' "$ID"
    assert_lines unset no no no writable writable writable
    [[ ! -e /tmp/$ID && ! -e /var/tmp/$ID && ! -e $HOME/$ID ]]
}

# bats test_tags=root
@test "it sees none of the host's homes, secrets, sockets, processes or network" {
    echo secret >/etc/private-to-the-host
    background listener datagrams /run/host.sock
    background payload greet 127.0.0.1 8000 outside >server
    await file /run/host.sock
    await text server ready
    run -0 sbx try -- bash -c 'find /home /root /run /var/log -mindepth 1 2>/dev/null
        cat /etc/shadow /etc/private-to-the-host 2>/dev/null
        cat /proc/[0-9]*/comm | grep -e listener -e bats
        (cat </dev/tcp/127.0.0.1/8000) 2>/dev/null; echo nothing'
    assert_lines nothing
}

# bats test_tags=root
@test "what the host mounts later stays out" {
    sbx try --detach --name "$ID" -- sleep 1000
    host_mount -t tmpfs tmpfs /usr/src
    run -1 sbx exec "$ID" touch /usr/src/planted
    assert_contains "$output" 'Read-only file system'
}

# bats test_tags=root
@test "--workspace is the working folder, and what is written there belongs to its owner" {
    mkdir project
    echo input >project/input
    chown -R 1234:2345 project
    run -0 sbx try --workspace project -- sh -c 'pwd; cp input output'
    assert_lines "$PWD/project"
    assert_equal "$(stat -c %u:%g project/output) $(<project/output)" '1234:2345 input'
}

@test "--rootfs is the root, and is left as it was" {
    local before
    before=$(find "$ROOTFS")
    run -0 sbx try --rootfs "$ROOTFS" -- sh -c 'payload fds; touch /tmp/file; ! touch /file 2>/dev/null'
    assert_lines '0 1 2'
    assert_equal "$(find "$ROOTFS")" "$before"
}

@test "the policy's keys apply" {
    run -124 sbx --set timeout=200ms try -- sleep 600
    assert_contains "$output" timeout
    run -123 --separate-stderr sbx --set output=4 --set output-tail=2 try -- seq 9
    assert_lines 1 2 '[agentsbx: 12 bytes dropped]' 9
}

@test "on a terminal, the command gets one" {
    sbx_command
    run -0 terminal expect=asking send=$'hello\n' -- \
        "${SBX[@]}" try -- sh -c 'stty size; echo asking; read line; echo "got $line"'
    assert_contains "$output" '24 80' 'got hello'
}

@test "a mistake gets one line that names it, and leaves nothing" {
    run sbx try
    assert_error try
    run -127 sbx try -- no-such-program
    assert_error no-such-program 'not found'
    run sbx try --workspace missing -- true
    assert_error --workspace missing
    run sbx try --rootfs "$BUNDLE/config.json" -- true
    assert_error --rootfs config.json
    run sbx --set timeout=soon try -- true
    assert_error timeout soon
    assert_nothing_left
}

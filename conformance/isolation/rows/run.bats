#!/usr/bin/env bats
# The rows about a sandbox's main command and its end. Each costs a boot, so each shows several.

load ../isolation

@test "the main command has its user, variables, input, binary output, exit code and record" {
    mkdir -m 777 data
    add_mount bind "$WORK/data" /data bind
    add_env "API_KEY=$SECRET"
    config '.process.user = {uid: 1000, gid: 1000} | .root.readonly = true'
    workload probe cat + write /data/file text + warn "$SECRET" + exit 9
    payload noise 900000 3 >input
    sbx_run <input >out 2>err || assert_equal $? 9
    cmp out input
    assert_contains "$(<err)" "${SECRET//?/*}"$'\nagentsbx: ' redact=
    assert_equal "$(stat -c %u:%g data/file)" 1000:1000
    assert_record ".reason == \"exited\" and .exitCode == 9 and .isolation == \"$ISOLATION\""
    assert_record '.args[0] == "probe" and .stdout.bytes == 900000 and [.violations[].key] == ["redact"]'
}

@test "a missing program fails create, and gives try 127" {
    workload no-such-program
    run ! sbx_create
    assert_contains "$output" no-such-program 'not found'
    run -127 sbx try --rootfs "$ROOTFS" -- no-such-program
    assert_error no-such-program
}

@test "the main command can have a terminal" {
    config '.process.terminal = true'
    workload probe prompt 'name?' + exit 5
    sbx_command
    run -5 terminal 'expect=terminal=1 name?' $'send=Ada\n' 'expect=got Ada' -- \
        "${SBX[@]}" run --bundle "$BUNDLE" "$ID"
}

@test "nothing runs before start, and SIGTERM ends a command that has no handler" {
    workload probe say ready + stay
    sbx_create
    assert_state created
    assert_equal "$(<"$OUT")" ''
    sbx start "$ID"
    await text "$OUT" ready
    sbx kill "$ID" TERM
    assert_exit "$PID" 143
    assert_record '.reason == "signaled" and .violations == []'
}

# bats test_tags=linux
@test "kill reaches the workload's handlers, and a command that tries the network is told why" {
    start_idle
    run -1 --separate-stderr inside -- wget -qO- http://198.51.100.7
    assert_notice 'the network was tried' allow
    for signal in USR1 HUP INT; do
        sbx kill "$ID" "$signal"
        await text "$OUT" "$signal"
    done
    sbx kill "$ID" TERM
    assert_exit "$PID" 42
    assert_record '.reason == "exited" and .exitCode == 42'
}

@test "timeout gives 124 and says why" {
    SBX_FLAGS=(--set "timeout=$BOOTED")
    workload probe say started + stay
    run -124 --separate-stderr sbx_run
    assert_lines started
    assert_outcome timeout timeout
}

@test "memory lets the workload use most of it, and ends one that takes more" {
    SBX_FLAGS=(--set memory=128m)
    workload probe hog 32 + say fits + hog 600 + say survived
    run -137 --separate-stderr sbx_run
    assert_lines fits
    assert_notice memory=128MiB
    assert_outcome memory memory
}

@test "disk ends a sandbox that fills a bind" {
    SBX_FLAGS=(--set disk=4m)
    mkdir data
    add_mount bind "$WORK/data" /data bind
    workload probe say started + fill /data/big 12 + stay
    run -137 --separate-stderr sbx_run
    assert_lines started
    assert_outcome disk disk
}

@test "strict has a read-only root with scratch space, no root user, and its file-size" {
    SBX_FLAGS=(--set level=strict --set timeout=none --set file-size=1m)
    mkdir -m 777 data
    add_mount bind "$WORK/data" /data bind
    start_probe write /tmp/note scratch + read /tmp/note + write /data/file text
    assert_equal "$(<"$OUT")" $'scratch\nready'
    assert_equal "$(stat -c %u data/file)" 65534
    run -1 inside -- probe write /home/user/file text
    assert_matches "$output" 'Read-only|Permission denied'
    run ! inside -- probe fill /data/big 2
    assert_equal "$(stat -c %s data/big)" 1048576
    assert_exec ".isolation == \"$ISOLATION\" and .policy.level == \"strict\""
}

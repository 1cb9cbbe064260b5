#!/usr/bin/env bats
# An image chooses its own links, so no path in it may lead the runtime outside the root.
# $WORK/outside stands in for the host's files.

load helpers

setup() {
    harness_setup
    mkdir outside
    echo untouched >outside/file
}

assert_outside_untouched() {
    assert_equal "$(ls -A outside) $(<outside/file)" 'file untouched'
}

# assert_failed_at PIECE: another runtime may use other words.
assert_failed_at() {
    if is_peer; then assert_error; else assert_error "$1"; fi
}

# bats test_tags=smoke
@test "a mount's destination is resolved inside the root" {
    echo bound >source
    ln -s "$WORK/outside" "$ROOTFS/absolute"
    ln -s ../../outside "$ROOTFS/relative"
    add_mount tmpfs tmpfs /absolute/folder
    add_mount bind "$WORK/source" /relative/new bind
    add_mount bind "$WORK/source" /../../outside/dotted bind
    workload_sh "cat /outside/new /outside/dotted; ls $WORK/outside"
    run -0 sbx_run
    assert_lines bound bound folder
    assert_outside_untouched
}

@test "a destination behind a link of /proc leads nowhere outside" {
    ln -s "/proc/self/root$WORK/outside" "$ROOTFS/through-root"
    add_mount tmpfs tmpfs /through-root/folder
    workload echo ran
    run sbx_run
    # Another runtime may take the link for a plain path inside the root.
    if is_peer && ((status == 0)); then
        assert_lines ran
    else
        assert_failed_at /through-root/folder
    fi
    assert_outside_untouched
}

# bats test_tags=root,own
@test "devices and their links are made inside the root, even if /dev is a link" {
    config '.mounts |= map(select(.destination | startswith("/dev") | not))'
    rmdir "$ROOTFS/dev"
    ln -s "$WORK/outside" "$ROOTFS/dev"
    echo untouched >outside/ptmx
    workload stat -c '%F' "$WORK/outside/null" "$WORK/outside/stdin"
    run -0 sbx_run
    assert_lines 'character special file' 'symbolic link'
    assert_equal "$(<outside/ptmx)" untouched
    rm outside/ptmx
    assert_outside_untouched
}

@test "tmpcopyup copies from inside the root" {
    ln -s "$WORK/outside" "$ROOTFS/link"
    add_mount tmpfs tmpfs /link tmpcopyup
    workload ls /link/
    run -0 sbx_run
    assert_equal "$output" ''
}

@test "a /proc or /sys that is a link is refused" {
    for folder in proc sys; do
        rmdir "$ROOTFS/$folder"
        ln -s mnt "$ROOTFS/$folder"
        assert_refused "/$folder"
        rm "$ROOTFS/$folder"
        mkdir "$ROOTFS/$folder"
    done
}

@test "a mount over /proc or inside it is refused, but for the files that lxcfs serves" {
    for destination in /proc /proc/sys /proc/self/attr /mnt/../proc/sys/kernel; do
        reset_config
        add_mount bind "$WORK/outside" "$destination" bind
        assert_refused /proc
    done
    reset_config
    ln -s /proc/sys "$ROOTFS/link"
    add_mount tmpfs tmpfs /link
    assert_refused /proc

    reset_config
    add_mount bind "$WORK/outside/file" /proc/meminfo bind
    workload cat /proc/meminfo
    run -0 sbx_run
    assert_lines untouched
}

@test "masking never uses a /dev/null that isn't the null device" {
    config '.linux.maskedPaths = ["/etc/group"]'
    add_mount bind "$WORK/outside/file" /dev/null bind ro
    workload_sh 'cat /etc/group; echo changed >/etc/group; echo ran'
    run sbx_run
    # Another runtime may mask with the host's own.
    if is_peer && ((status == 0)); then
        assert_contains "$output" ran
    else
        assert_failed_at /dev/null
    fi
    assert_lacks "$output" untouched root:x
    assert_outside_untouched
}

@test "the working folder cannot be a descriptor that the runtime holds" {
    start_idle
    use_id "$ID-second"
    workload pwd
    run -0 sbx exec --cwd /proc "${ID%-second}" pwd 7<outside
    for fd in 3 4 5 6 7 8 9 10 11 12; do
        run sbx exec --cwd "/proc/self/fd/$fd" "${ID%-second}" pwd 7<outside
        assert_failed_at cwd
    done
    config '.process.cwd = "/proc/self/fd/7"'
    run sbx_run 7<outside
    assert_failed_at cwd
}

@test "a working folder outside the root is refused, even by a descriptor that was passed on" {
    run_with_outside() {
        sbx_with_fds run --preserve-fds 1 --bundle "$BUNDLE" "$ID" 3<outside
    }
    workload test -d /proc/self/fd/3
    run -0 run_with_outside
    config '.process.cwd = "/proc/self/fd/3"'
    workload cat file
    run run_with_outside
    assert_failed_at cwd
    assert_lacks "$output" untouched
}

# bats test_tags=root,smoke
@test "a process that waits for start runs from a copy that cannot be written" {
    sbx_create
    [[ ! /proc/$PID/exe -ef $AGENTSBX ]] || [[ ! -w /proc/$PID/exe ]]
}

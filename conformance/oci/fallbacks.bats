#!/usr/bin/env bats
# Older kernels, played by denying the runtime the newer system calls.

load helpers

# One container that needs most of the start-up sequence, and an exec in it.
assert_container_works() {
    mkdir data
    add_mount bind "$WORK/data" /mnt rbind ro nosuid
    set_namespace cgroup
    set_namespace time
    config '.root.readonly = true | .linux.readonlyPaths = ["/proc/sys"] |
        .linux.maskedPaths = ["/etc/group", "/home"] | .linux.timeOffsets.boottime.secs = 900000000'
    workload_sh 'payload fds; touch /mnt/new /new 2>&1 | grep -c Read-only; cat /etc/group
        cut -c1-2 /proc/uptime; exec payload idle'
    sbx_start 7</ || return
    await text "$OUT" ready || fail "$(<"$ERR")" || return
    assert_equal "$(<"$OUT")" $'0 1 2\n2\n90\nready' || return
    run -0 sbx exec "$ID" payload fds 7</
    assert_lines '0 1 2' || return
    ((EUID != 0)) || assert_contains "$(<"/proc/$PID/cgroup")" "$ID" || return
    sbx delete --force "$ID"
}

# bats test_tags=smoke
@test "without clone3, the runtime uses clone" {
    SBX_WRAPPER=(deny-syscall clone3)
    assert_container_works
}

@test "without mount_setattr, mounts get their flags by remount" {
    SBX_WRAPPER=(deny-syscall mount_setattr)
    assert_container_works
}

@test "without close_range's CLOEXEC flag, no descriptor leaks" {
    SBX_WRAPPER=(deny-syscall close_range:22:2:4)
    assert_container_works
}

@test "without memfd's MFD_EXEC flag, the sealed copy still runs" {
    SBX_WRAPPER=(deny-syscall memfd_create:22:1:16)
    assert_container_works
}

@test "without mount_setattr, a recursive option is an error, never ignored" {
    SBX_WRAPPER=(deny-syscall mount_setattr)
    mkdir data
    add_mount bind "$WORK/data" /mnt rbind rro
    assert_refused /mnt 5.12
}

# bats test_tags=own
@test "a kernel older than 5.10 is refused in so many words" {
    SBX_WRAPPER=(setarch --uname-2.6)
    assert_refused 5.10
}

# `agentsbx doctor` on a sound machine, and on one with each kind of fault.

load ../lib/harness

setup() {
    harness_setup
    ((EUID != 0)) || rm -rf /etc/{docker,containerd,crio} /etc/containers/containers.conf*
}

# assert_finding VERDICT CHECK [REGEX]: the regex covers the detail and the line with the fix.
assert_finding() {
    assert_matches "$(grep -A1 -E "^$1 +$2 " <<<"$output")" "^$1 +$2 .*${3:-}"
}

hide_library() {
    host_mount --bind /dev/null "$(realpath "$(ldconfig -p | awk -v name="$1" '$1 == name { print $NF; exit }')")"
}

@test "a sound machine passes, with or without CRIU, after real sandboxes" {
    local check
    install /bin/false criu
    PATH=$WORK:$PATH run -0 "$AGENTSBX" doctor
    for check in kernel cgroups seccomp policy sandbox nftables redaction images; do
        assert_finding ok "$check"
    done
    assert_finding note criu 'optional.*fix: '
    assert_finding note docker 'not set up.*fix: .*agentsbx setup docker --apply'
    grep -rq sandboxed "$RECORDS"
}

@test "a tool for images that does not run is a note" {
    install /bin/false umoci
    PATH=$WORK:$PATH run -0 "$AGENTSBX" doctor
    assert_finding note images 'umoci does not run.*fix: install'
}

@test "an engine passes once set up, and fails when it falls behind the policy or the binary" {
    local engine
    for engine in docker podman containerd; do
        "$AGENTSBX" setup "$engine" --apply
    done
    run -0 "$AGENTSBX" doctor
    for engine in docker podman containerd; do
        assert_finding ok "$engine"
    done
    ln -sf /gone /etc/agentsbx/runtimes/agentsbx-strict
    run -1 "$AGENTSBX" doctor
    assert_finding FAIL podman 'fix: .*setup podman --apply'
    "$AGENTSBX" setup podman --apply
    "$AGENTSBX" doctor
    write_policy '{"profiles": {"new": {}}}'
    run -1 "$AGENTSBX" doctor
    assert_finding FAIL docker 'lacks a profile'
}

@test "a mistake in the policy file is named" {
    write_policy '{"profiles": {"build": {"timeout": "soon"}}}'
    run -1 "$AGENTSBX" doctor
    assert_finding FAIL policy 'soon.*fix: '
}

@test "an old kernel, no seccomp and no cgroups each fail with a fix" {
    run -1 setarch --uname-2.6 "$AGENTSBX" doctor
    assert_finding FAIL kernel 'Linux 2\.6.*fix: .*5\.10'
    run -1 deny-syscall seccomp "$AGENTSBX" doctor
    assert_finding FAIL seccomp 'fix: .*CONFIG_SECCOMP_FILTER'
    run -1 unshare --mount sh -c 'umount --lazy /sys/fs/cgroup && exec "$@"' - "$AGENTSBX" doctor
    assert_finding FAIL cgroups 'fix: mount'
    assert_finding FAIL sandbox 'fix: '
}

@test "a library that is loaded on demand and missing fails the check that needs it" {
    hide_library libnftnl.so.11
    run -1 "$AGENTSBX" doctor
    assert_finding ok sandbox
    assert_finding FAIL nftables 'libnftnl.*fix: install'
}

# bats test_tags=rootless,systemd
@test "a user's cgroups are looked for through systemd, as a rootless engine would" {
    run -0 "$AGENTSBX" doctor
    assert_finding ok cgroups 'through systemd'
    assert_finding ok sandbox
}

# No test kernel has Ubuntu's restriction. A file stands in for its sysctl, and being a mount over
# /proc, it also makes a user's sandbox fail with the same errno.
# bats test_tags=root
@test "where AppArmor restricts user namespaces, a user goes through the profile's path, and is told why" {
    local user=(setpriv --reuid 1234 --regid 1234 --clear-groups env HOME="$WORK/home" XDG_RUNTIME_DIR="$WORK/home")
    install -d -o 1234 home
    install -D -t bin "$AGENTSBX"
    install -D -t libexec/agentsbx "$BUILD_DIR/agentsbx-rootless"
    ln -s bin/agentsbx agentsbx-nonesuch
    host_mount -t tmpfs tmpfs /proc/sys/kernel
    echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns

    run ! strace -e trace=execve -s 99 -o calls "${user[@]}" ./agentsbx-nonesuch try -- true
    assert_error nonesuch
    assert_equal "$(grep -c "^execve(\"$WORK/libexec/agentsbx/agentsbx-rootless\"" calls)" 1
    strace -e trace=execve -o calls bin/agentsbx --version
    assert_lacks "$(<calls)" agentsbx-rootless

    run ! "${user[@]}" bin/agentsbx try -- true
    assert_contains "$output" apparmor_restrict_unprivileged_userns doctor
    run -1 "${user[@]}" bin/agentsbx doctor
    assert_finding FAIL sandbox "AppArmor restricts.*fix: .*$WORK/share/agentsbx/apparmor.*apparmor_parser"
}

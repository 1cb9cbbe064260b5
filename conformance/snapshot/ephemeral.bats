# bats file_tags=own
load snapshot

# bats test_tags=vm
@test "the root is writable and private, and the image and the host's mounts never change" {
    add_mount tmpfs tmpfs /made/for/a/mount
    config '.root.readonly = true | .process.cwd = "/made/to/work/in"'
    image=$(describe_tree "$ROOTFS") mounts=$(</proc/self/mountinfo)
    start_idle
    inside 'echo new >/new; echo more >>/image/changed; rm -r /image/removed /image/folder'
    run -0 inside 'cat /new /image/changed; ls /image'
    assert_lines new changed more changed kept other
    assert_equal "$(describe_tree "$ROOTFS")" "$image"
    assert_equal "$(</proc/self/mountinfo)" "$mounts"

    sbx delete --force "$ID"
    workload_sh 'test ! -e /new; cat /image/changed /image/removed'
    run -0 sbx_run
    assert_lines changed removed
}

@test "disk limits the layer exactly, in bytes and in files" {
    SBX_FLAGS+=(--set disk=1m)
    start_idle
    run ! inside 'dd if=/dev/zero of=/big bs=4096'
    assert_contains "$output" 'No space left'
    assert_equal "$(inside 'stat -c %s /big; rm /big')" 1048576
    run ! inside 'mkdir /many; for n in $(seq 1000); do : >/many/$n; done'
    assert_contains "$output" 'No space left'
    assert_state running
}

# bats test_tags=cgroup
@test "a layer in memory fills up before memory does" {
    SBX_FLAGS+=(--set memory=16m --set disk=8m)
    workload dd if=/dev/zero of=/big bs=65536 count=512
    run -1 sbx_run
    assert_contains "$output" 'No space left'
}

@test "it works in a user namespace" {
    use_user_namespace
    workload_sh 'echo new >/image/new; rm /image/removed; stat -c "%u %n" / /image/new'
    run -0 sbx_run
    assert_lines '0 /' '0 /image/new'
    [[ -e $ROOTFS/image/removed && ! -e $ROOTFS/image/new ]]
}

@test "a container's own request does not undo the config's read-only root" {
    SBX_FLAGS=()
    add_env AGENTSBX_ROOT=ephemeral
    workload touch /new
    run -0 sbx_run
    [[ ! -e $ROOTFS/new ]]
    config '.root.readonly = true'
    run -1 sbx_run
    assert_contains "$output" 'Read-only file system'
}

@test "try gives a writable root and /tmp, on the host's programs or on --rootfs" {
    run -0 sbx try -- sh -ec 'mkdir /opt; echo a >/opt/a; echo b >/tmp/b; cat /opt/a /tmp/b'
    assert_lines a b
    rm -rf "${ROOTFS:?}/tmp"
    image=$(describe_tree "$ROOTFS")
    run -0 sbx try --rootfs "$ROOTFS" -- sh -ec 'rm /image/kept; stat -c %a /tmp'
    assert_lines 1777
    assert_equal "$(describe_tree "$ROOTFS")" "$image"
}

@test "try --detach prints the id and lets go of the caller's streams" {
    mkfifo input
    id=$(sbx try --detach --rootfs "$ROOTFS" --input input --output log -- sh)
    assert_matches "$id" '^try-[0-9a-f]{8}$'
    echo 'echo first >/note' >input
    echo 'echo said >&2' >input
    await text log said
    assert_equal "$(inside 'cat /note' "$id")" first
    assert_equal "$(sbx try -d --name named -- true)" named

    run -127 sbx try --detach -- no-such-program
    assert_error no-such-program
    run sbx try --output log -- true
    assert_error --detach
}

# bats test_tags=vm
@test "in a user namespace the image's folders can be removed, or an old kernel is refused" {
    # So that the layer is a tmpfs, which had no user attributes before Linux 6.6.
    SBX_FLAGS+=(--set disk=64m)
    use_user_namespace
    workload_sh 'rm -r /image/folder && mkdir /image/folder && ls -A /image/folder'
    if printf '6.6\n%s\n' "$(uname -r)" | sort --version-sort --check=quiet; then
        run -0 sbx_run
        assert_equal "$output" ''
    else
        run sbx_run
        assert_error root=ephemeral 'needs Linux 6.6'
    fi
}

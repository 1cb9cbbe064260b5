#!/usr/bin/env bats
# open-files, file-size, and the scratch space of root=readonly.
# bats file_tags=own,root

load ../lib/harness
PROFILE=standard

@test "open-files stops the next open, and the workload cannot raise it" {
    SBX_FLAGS=(--set open-files=16)
    workload_sh 'ulimit -n 17 2>/dev/null || payload call fcntl,0,0,15 fcntl,0,0,15'
    run -0 sbx_run
    assert_lines 'fcntl ok' 'fcntl EMFILE'
}

@test "open-files yields to the config's lower limit, and to the runtime's own" {
    workload_sh 'ulimit -Sn; ulimit -Hn'
    SBX_WRAPPER=(prlimit --nofile=300:500)
    run -0 sbx_run
    assert_lines 500 500
    config '.process.rlimits = [{type: "RLIMIT_NOFILE", soft: 100, hard: 1048576}]'
    run -0 sbx_run
    assert_lines 100 500
}

@test "file-size stops a file at that very byte, in an exec too, and spares the output" {
    SBX_FLAGS=(--set file-size=1000)
    start_idle
    run sbx exec "$ID" sh -c 'head -c 5000 /dev/zero >/file'
    ((status != 0))
    assert_equal "$(stat -c %s "$ROOTFS/file")" 1000
    sbx exec "$ID" head -c 5000 /dev/zero >output
    assert_equal "$(stat -c %s output)" 5000
}

@test "a read-only root has scratch space that runs programs and leaves the image alone" {
    SBX_FLAGS=(--set root=readonly)
    workload_sh 'for place in /tmp /var/tmp $HOME; do
            cp /bin/busybox $place/echo && $place/echo $place
        done
        touch /etc/file 2>&1 || true'
    run -0 sbx_run
    assert_lines /tmp /var/tmp /root 'touch: /etc/file: Read-only file system'
    assert_equal "$(find "$ROOTFS"/{tmp,var/tmp,root} -mindepth 1)" ''
}

# bats test_tags=vm
@test "scratch space hides no file of the image or of a mount" {
    SBX_FLAGS=(--set root=readonly)
    echo image | tee "$ROOTFS/tmp/file" >"$ROOTFS/root/.profile"
    mkdir below volume
    echo below >below/file
    add_mount bind "$WORK/below" /tmp/below rbind ro
    add_mount bind "$WORK/volume" /var/tmp rbind
    workload_sh 'echo more >>/tmp/file; cat /tmp/file ~/.profile /tmp/below/file; echo kept >/var/tmp/new'
    run -0 sbx_run
    assert_lines image more image below
    assert_equal "$(cat "$ROOTFS/tmp/file" volume/new)" $'image\nkept'
}

@test "HOME becomes /tmp where it is elsewhere or not the user's to write" {
    SBX_FLAGS=(--set root=readonly)
    chown 1000:1000 "$ROOTFS/home/user"
    start_idle
    run -0 sbx exec --env HOME=/etc "$ID" sh -c 'touch ~/file; echo ~'
    assert_lines /tmp

    use_id user
    config '.process.user = {uid: 1000, gid: 1000}'
    workload_sh 'touch ~/file; echo ~'
    run -0 sbx_run
    assert_lines /home/user
    add_env HOME=/root
    run -0 sbx_run
    assert_lines /tmp
}

@test "strict's user has a HOME to write, whatever the image says" {
    PROFILE=strict
    workload_sh 'touch ~/file; echo ~'
    run -0 sbx_run
    assert_lines /tmp
    add_env HOME=/root
    run -0 sbx_run
    assert_lines /tmp
}

@test "an exec shares the container's scratch space, which disk bounds as one" {
    SBX_FLAGS=(--set root=readonly --set disk=1m)
    start_idle
    sbx exec "$ID" sh -c 'head -c 600000 /dev/zero >/tmp/file'
    run sbx exec "$ID" dd if=/tmp/file of=/root/copy
    assert_contains "$output" 'No space left on device'
}

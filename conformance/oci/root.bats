#!/usr/bin/env bats
# The root file system: devices, masked and read-only paths, and propagation.

load helpers

# Makes $WORK/shared a shared mount, as on a systemd host, and moves the bundle onto it.
share_bundle() {
    write_config
    mkdir shared
    host_mount -t tmpfs --make-shared tmpfs "$WORK/shared"
    mv "$BUNDLE" shared/
    BUNDLE=$WORK/shared/bundle ROOTFS=$WORK/shared/bundle/rootfs
    mkdir shared/data
    mount -t tmpfs tmpfs shared/data
    mkdir shared/data/{from-host,from-container}
}

# bats test_tags=smoke
@test "the default devices and links are there, and work" {
    workload_sh 'cd /dev; stat -L -c "%n %t:%T %a" null zero full random urandom tty ptmx
        for link in fd stdin stdout stderr; do readlink $link; done
        head -c 3 zero | xxd -p; echo x 2>/dev/null >full || echo full'
    run -0 sbx_run
    assert_lines 'null 1:3 666' 'zero 1:5 666' 'full 1:7 666' 'random 1:8 666' 'urandom 1:9 666' \
        'tty 5:0 666' 'ptmx 5:2 666' /proc/self/fd /proc/self/fd/{0,1,2} 000000 full
    workload sh -c 'readlink /dev/core || true'
    run -0 sbx_run
    assert_equal "$output" "$(ls /proc/kcore 2>/dev/null)"
}

# bats test_tags=root
@test "linux.devices makes each type of node with its mode and owner" {
    config '.linux.devices = [
        {path: "/dev/a/char", type: "c", major: 1, minor: 5, fileMode: 416, uid: 7, gid: 8},
        {path: "/dev/block", type: "b", major: 240, minor: 300, fileMode: 384},
        {path: "/dev/unbuffered", type: "u", major: 1, minor: 3},
        {path: "/mnt/fifo", type: "p", fileMode: 420},
        {path: "/dev/zero", type: "c", major: 1, minor: 5, fileMode: 292}]'
    workload stat -c '%F %t:%T %a %u:%g' /dev/{a/char,block,unbuffered,zero} /mnt/fifo
    run -0 sbx_run
    assert_lines 'character special file 1:5 640 7:8' 'block special file f0:12c 600 0:0' \
        'character special file 1:3 666 0:0' 'character special file 1:5 444 0:0' 'fifo 0:0 644 0:0'
}

@test "a device's path is cleaned, so a final slash does no harm" {
    config '.linux.devices = [{path: "/dev//./zero/", type: "c", major: 1, minor: 5},
                              {path: "/dev/pipe/", type: "p"}]'
    workload stat -c '%F %t:%T' /dev/zero /dev/pipe
    run -0 sbx_run
    assert_lines 'character special file 1:5' 'fifo 0:0'
}

# bats test_tags=root
@test "a /dev that the config binds is left as it is" {
    mkdir dev
    mknod -m 666 dev/null c 1 3
    config '.mounts |= map(select(.destination | startswith("/dev") | not))'
    add_mount bind "$WORK/dev" /dev rbind
    workload ls /dev
    run -0 sbx_run
    assert_lines null
}

@test "/dev may be read-only, and still gets its devices" {
    config '.mounts[1].options += ["ro"]'
    workload_sh 'echo x >/dev/null; touch /dev/new 2>&1 || true'
    run -0 sbx_run
    assert_contains "$output" 'Read-only file system'
}

# bats test_tags=smoke
@test "root.readonly, masked and read-only paths hold, and missing ones are passed over" {
    add_mount tmpfs tmpfs /tmp
    add_mount tmpfs tmpfs /mnt nosuid
    touch "$ROOTFS/home/user/secret"
    config '.root.readonly = true | .linux.readonlyPaths = ["/mnt", "/proc/sys", "/missing"] |
        .linux.maskedPaths = ["/etc/group", "/home", "/proc/uptime", "/missing"]'
    workload_sh 'cat /etc/group /proc/uptime; ls /home
        for file in /new /mnt/new /home/new /proc/sys/kernel/hostname /tmp/new; do
            (echo x >$file) 2>&1 | grep -q Read-only || echo $file
        done; grep " /mnt " /proc/mounts | tail -n 1'
    run -0 sbx_run
    assert_equal "${lines[0]} ${#lines[@]}" '/tmp/new 2'
    assert_contains "${lines[1]}" ro,nosuid
}

@test "nothing of the host's mounts is left in the container" {
    workload_sh 'cut -d" " -f5 /proc/self/mountinfo | grep -v ^/dev/; ls -id /.. / | uniq -w 8 | wc -l'
    run -0 sbx_run
    assert_lines / /proc /dev /sys 1
}

# bats test_tags=root,smoke
@test "where the host's mounts are shared, none of the container's shows on the host" {
    share_bundle
    mkdir shared/data/sub
    add_mount bind "$WORK/shared/data" /mnt rbind
    add_mount tmpfs tmpfs /mnt/sub
    config '.linux.maskedPaths = ["/mnt/from-host"]'
    local before
    before=$(</proc/self/mountinfo)
    start_idle
    assert_equal "$(</proc/self/mountinfo)" "$before"
    sbx delete --force "$ID"
    assert_equal "$(</proc/self/mountinfo)" "$before"
}

# bats test_tags=root,own
@test "rootfsPropagation sets the root's" {
    share_bundle
    workload sed -n 's|^[^ ]* [^ ]* [^ ]* [^ ]* / [^ ]* \(.*\)- .*|[\1]|p' /proc/self/mountinfo
    local word expected
    while read -r word expected; do
        config ".linux.rootfsPropagation = \"$word\""
        run -0 sbx_run </dev/null
        assert_matches "$word$output" "^$word\\[$expected ?\\]$"
    done <<'END'
private
rprivate
slave master:[0-9]+
rslave master:[0-9]+
shared shared:[0-9]+
unbindable unbindable
END
}

# bats test_tags=root,own
@test "a later mount of the host's in the root shows only if rootfsPropagation is a slave's" {
    local word expected
    share_bundle
    while read -r word expected; do
        [[ $word == unset ]] || config ".linux.rootfsPropagation = \"$word\""
        start_idle </dev/null
        mount -t tmpfs tmpfs "$ROOTFS/mnt"
        touch "$ROOTFS/mnt/late"
        run -0 sbx exec "$ID" ls /mnt </dev/null
        assert_equal "$word $output" "$word $expected"
        umount "$ROOTFS/mnt"
        sbx delete --force "$ID"
    done <<'END'
unset
shared
rshared
rslave late
END
}

# bats test_tags=root
@test "a later mount of the host's reaches an rslave bind, and not an rprivate one" {
    share_bundle
    add_mount bind "$WORK/shared/data" /slave rbind rslave
    add_mount bind "$WORK/shared/data" /private rbind rprivate
    config '.linux.rootfsPropagation = "rslave"'
    start_idle
    mount -t tmpfs tmpfs shared/data/from-host
    touch shared/data/from-host/file
    run -0 sbx exec "$ID" find /slave /private -name file
    assert_lines /slave/from-host/file
}

# bats test_tags=root,off
@test "a mount of the container's reaches the host through an rshared bind" {
    share_bundle
    add_mount bind "$WORK/shared/data" /mnt rbind rshared
    add_capabilities CAP_SYS_ADMIN
    config '.linux.rootfsPropagation = "rshared"'
    workload_sh 'mount -t tmpfs tmpfs /mnt/from-container; touch /mnt/from-container/file'
    run -0 sbx_run
    mountpoint shared/data/from-container
    [[ -e shared/data/from-container/file ]]
    assert_equal "$(mount_options "$(</proc/self/mountinfo)" "$ROOTFS/proc")" 'not mounted'
}

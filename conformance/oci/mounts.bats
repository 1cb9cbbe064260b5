#!/usr/bin/env bats
# Mounts and each of their options.

load helpers

# Runs the bundle, and keeps its mount table in $table.
read_table() {
    workload cat /proc/self/mountinfo
    run -0 sbx_run
    table=$output
}

# assert_mount POINT OPTION... [! OPTION...]: it has the first options and lacks the others.
assert_mount() {
    local options option check=assert_contains
    options=$(mount_options "$table" "$1")
    assert_lacks "$options" 'not mounted' || return
    for option in "${@:2}"; do
        [[ $option != '!' ]] || check=assert_lacks
        $check "$1$options" ",$option," || return
    done
}

# A folder with a mount of its own below it.
make_tree() {
    mkdir "$1"
    host_mount -t tmpfs -o "$2" tmpfs "$WORK/$1"
    mkdir "$1/sub"
    mount -t tmpfs -o "$2" tmpfs "$1/sub"
}

# bats test_tags=smoke
@test "flags and data reach a new file system, and the later of two opposites wins" {
    add_mount tmpfs tmpfs /a ro nosuid nodev noexec noatime nodiratime sync dirsync size=64k mode=700
    add_mount tmpfs tmpfs /b ro rw nosuid suid nodev dev noexec exec sync async nodiratime diratime
    add_mount tmpfs tmpfs /c strictatime lazytime nosymfollow
    add_mount tmpfs tmpfs /d noatime atime relatime lazytime nolazytime silent loud \
        iversion noiversion nomand nosymfollow symfollow
    add_mount mqueue mqueue /dev/mqueue nosuid
    read_table
    assert_mount /a ro nosuid nodev noexec noatime nodiratime sync dirsync size=64k mode=700
    assert_mount /b rw ! ro nosuid nodev noexec sync nodiratime
    assert_mount /c lazytime nosymfollow ! relatime noatime
    assert_mount /d relatime ! lazytime nosymfollow noatime
    assert_mount /dev/mqueue mqueue nosuid
    assert_mount /sys sysfs ro nosuid nodev noexec
}

# bats test_tags=own
@test "defaults is an option that changes nothing" {
    add_mount tmpfs tmpfs /mnt defaults
    read_table
    assert_mount /mnt rw relatime ! nosuid nodev noexec
}

@test "mounts are made in order, and missing destinations are made" {
    echo file >file
    mkdir "$BUNDLE/beside"
    echo beside >"$BUNDLE/beside/file"
    add_mount tmpfs tmpfs /mnt/hidden
    add_mount tmpfs tmpfs /mnt
    add_mount bind "$WORK/file" /mnt/deep/er/file bind
    add_mount none beside relative/folder rbind
    workload_sh 'ls /mnt; cat /mnt/deep/er/file /relative/folder/file'
    run -0 --separate-stderr sbx_run
    assert_lines deep file beside
}

# bats test_tags=smoke
@test "a bind mount is writable, unless ro" {
    mkdir data
    add_mount bind "$WORK/data" /rw bind
    add_mount bind "$WORK/data" /ro bind ro nosuid noexec
    workload_sh 'echo written >/rw/file; cat /ro/file; touch /ro/other 2>&1 || grep " /ro " /proc/mounts'
    run -0 sbx_run
    assert_equal "${lines[0]}/$(<data/file)" written/written
    assert_contains "$output" 'Read-only file system' ro,nosuid noexec
}

# bats test_tags=root
@test "bind leaves out the mounts below, and ro on rbind doesn't reach them" {
    make_tree tree rw
    add_mount bind "$WORK/tree" /flat bind
    add_mount bind "$WORK/tree" /deep rbind ro
    read_table
    assert_equal "$(mount_options "$table" /flat/sub)" 'not mounted'
    assert_mount /deep ro
    assert_mount /deep/sub ! ro
}

# bats test_tags=root,smoke
@test "the recursive options reach every mount of the tree" {
    make_tree open rw
    make_tree closed nosuid,nodev,noexec,noatime,nodiratime
    mount -o remount,bind,ro closed/sub
    add_mount bind "$WORK/open" /a rbind rro rnosuid rnodev rnoexec rnoatime rnodiratime
    add_mount bind "$WORK/closed" /b rbind rrw rsuid rdev rexec rrelatime rdiratime
    add_mount bind "$WORK/open" /c rbind rstrictatime rnosymfollow
    read_table
    for below in '' /sub; do
        assert_mount "/a$below" ro nosuid nodev noexec noatime nodiratime
        assert_mount "/b$below" relatime ! ro nosuid nodev noexec noatime nodiratime
        assert_mount "/c$below" nosymfollow ! relatime noatime
    done
    assert_lacks "$(mount_options "$(</proc/self/mountinfo)" "$WORK/open")" ,ro,
}

# bats test_tags=root
@test "a bind without options keeps its source's flags, and options replace them" {
    make_tree tree nosuid,nodev,noexec
    add_mount bind "$WORK/tree" /kept bind
    add_mount bind "$WORK/tree" /cleared bind exec suid dev
    read_table
    assert_mount /kept nosuid nodev noexec
    assert_mount /cleared ! nosuid nodev noexec
}

# bats test_tags=root
@test "in a user namespace, ro works on a source whose flags are locked" {
    make_tree tree nosuid,nodev,noexec
    map_ids
    add_mount bind "$WORK/tree" /mnt rbind ro
    read_table
    assert_mount /mnt ro nosuid nodev noexec
}

@test "remount changes an earlier mount" {
    add_mount tmpfs tmpfs /mnt size=64k
    add_mount tmpfs tmpfs /mnt remount ro size=128k
    read_table
    assert_mount /mnt ro size=128k
}

@test "tmpcopyup fills a tmpfs with what it covers, and the root keeps its own copy" {
    mkdir -p "$ROOTFS/mnt/folder"
    echo kept >"$ROOTFS/mnt/folder/file"
    chmod 750 "$ROOTFS/mnt/folder"
    chmod 604 "$ROOTFS/mnt/folder/file"
    ln -s /etc/passwd "$ROOTFS/mnt/link"
    add_mount tmpfs tmpfs /mnt tmpcopyup
    workload_sh 'cd /mnt; cat folder/file; stat -c %a folder folder/file; readlink link
        echo changed >folder/file'
    run -0 sbx_run
    assert_lines kept 750 604 /etc/passwd
    assert_equal "$(<"$ROOTFS/mnt/folder/file")" kept
}

# bats test_tags=own
@test "tmpcopyup goes with ro" {
    add_mount tmpfs tmpfs /etc tmpcopyup ro
    workload_sh 'grep -c ^root /etc/passwd; touch /etc/new 2>&1 || true'
    run -0 sbx_run
    assert_matches "$output" $'^1\n.*Read-only file system'
}

@test "a tmpfs takes the mode of the folder that it covers, unless it has its own" {
    chmod 750 "$ROOTFS/mnt" "$ROOTFS/run"
    add_mount tmpfs tmpfs /mnt
    add_mount tmpfs tmpfs /run mode=711
    add_mount tmpfs tmpfs /new
    workload stat -c %a /mnt /run /new
    run -0 sbx_run
    assert_lines 750 711 1777
}

# bats test_tags=root
@test "an overlay takes its layers as data" {
    mkdir lower upper scratch
    echo lower >lower/file
    add_mount overlay overlay /mnt "lowerdir=$WORK/lower" "upperdir=$WORK/upper" \
        "workdir=$WORK/scratch"
    workload_sh 'echo upper >>/mnt/file'
    run -0 sbx_run
    assert_equal "$(<upper/file)" $'lower\nupper'
}

# bats test_tags=root,smoke,core
@test "a cgroup mount shows the container's own cgroup, read-only" {
    config '.linux.resources.pids.limit = 77'
    add_mount cgroup cgroup /sys/fs/cgroup ro nosuid noexec nodev
    set_namespace cgroup
    workload_sh 'cd /sys/fs/cgroup; cd pids 2>/dev/null || true; cat pids.max; mkdir new 2>&1 || true'
    run -0 sbx_run
    assert_matches "$output" $'^7[78]\n.*Read-only file system'
}

# bats test_tags=root,smoke
@test "idmap shifts the owners on one mount, and ridmap on the mounts below it too" {
    # Not every supported kernel can idmap a tmpfs, so these folders are on disk.
    local tree=$BATS_TEST_TMPDIR/tree
    mkdir -p "$tree/sub"
    touch "$tree/file"
    chown 5:6 "$tree/file" "$tree/sub"
    host_mount --bind "$tree/sub" "$tree/sub"
    add_mount bind "$tree" /one rbind idmap
    add_mount bind "$tree" /all rbind ridmap
    config '.mounts[-2,-1] += {uidMappings: [{containerID: 0, hostID: 1000, size: 10}],
                               gidMappings: [{containerID: 0, hostID: 2000, size: 10}]}'
    workload stat -c %u:%g /one/file /one/sub /all/file /all/sub
    run -0 sbx_run
    assert_lines 1005:2006 5:6 1005:2006 1005:2006
}

# bats test_tags=root
@test "idmap without mappings takes those of the user namespace, and needs one" {
    mkdir "$BATS_TEST_TMPDIR/data"
    add_mount bind "$BATS_TEST_TMPDIR/data" /mnt bind idmap
    assert_refused idmap
    map_ids
    workload_sh 'touch /mnt/file; stat -c %u:%g /mnt'
    run -0 sbx_run
    assert_equal "$output $(stat -c %u:%g "$BATS_TEST_TMPDIR/data/file")" '0:0 0:0'
}

# bats test_tags=root
@test "an idmapped bind finds its source under an earlier mount of the config" {
    mkdir "$BATS_TEST_TMPDIR/data" "$ROOTFS/first"
    install -o 5 -g 6 /dev/null "$BATS_TEST_TMPDIR/data/file"
    add_mount bind "$BATS_TEST_TMPDIR/data" /first bind
    add_mount bind "$ROOTFS/first" /second bind idmap
    config '.mounts[-1] += {uidMappings: [{containerID: 0, hostID: 1000, size: 10}],
                            gidMappings: [{containerID: 0, hostID: 2000, size: 10}]}'
    workload stat -c %u:%g /second/file
    run -0 sbx_run
    assert_lines 1005:2006
}

# No test kernel runs SELinux, so a file stands in for it, and strace shows what it would be told.
# bats test_tags=root,own,off
@test "under SELinux an mqueue gets the mount label, a read-only one too" {
    mkdir -p fs/{selinux,cgroup}
    touch fs/selinux/enforce
    config '.mounts = .mounts[:1] | .linux.mountLabel = "system_u:object_r:container_file_t:s0:c1,c2"'
    add_mount mqueue mqueue /dev/mqueue ro nosuid
    SBX_WRAPPER=(unshare --mount sh -ec 'mount --rbind /sys/fs/cgroup fs/cgroup; mount --rbind fs /sys/fs; exec "$@"' -
        strace -f -s 99 -e trace=setxattr -o "$WORK/calls")
    read_table
    assert_mount /dev/mqueue mqueue ro nosuid
    assert_contains "$(<calls)" '"security.selinux", "system_u:object_r:container_file_t:s0:c1,c2'
    assert_lacks "$(<calls)" EROFS
}

# bats test_tags=root,own
@test "on a bind, an option that clears one access-time flag leaves the others" {
    local option
    make_tree usual relatime
    make_tree never noatime
    make_tree strict strictatime
    for option in norelatime atime diratime nostrictatime rnorelatime; do
        add_mount bind "$WORK/usual" "/usual-$option" bind "$option"
        add_mount bind "$WORK/never" "/never-$option" bind "$option"
        add_mount bind "$WORK/strict" "/strict-$option" bind "$option"
    done
    read_table
    for option in usual-{norelatime,atime,diratime,nostrictatime,rnorelatime} never-atime strict-nostrictatime; do
        assert_mount "/$option" relatime
    done
    for option in never-{norelatime,diratime,nostrictatime}; do
        assert_mount "/$option" noatime
    done
    for option in strict-{norelatime,atime,diratime}; do
        assert_mount "/$option" ! relatime noatime
    done
}

@test "a file's destination may end in a slash" {
    echo bound >file
    add_mount bind "$WORK/file" /new/file/ bind
    workload cat /new/file
    run -0 sbx_run
    assert_lines bound
}

#!/usr/bin/env bats
# unit/policy_seccomp.c covers each call of the filter. These show that it is in force.
# bats file_tags=own,root

load ../lib/harness
PROFILE=standard

# Each needs no capability, and without the filter it works or fails otherwise.
CALLS=('unshare,0x10000000' 'clone,0x10000200' 'setns,-1' mount clone3 'io_uring_setup,1'
    'keyctl,0,-3' 'socket,17,3' 'socket,0x100000011,3' 'socket,16,3,15' 'socket,16,3,0' 'socket,2,1'
    'socket,1,1' 'unshare,0x200')
FILTERED=('unshare EPERM' 'clone EPERM' 'setns EPERM' 'mount EPERM' 'clone3 ENOSYS'
    'io_uring_setup ENOSYS' 'keyctl ENOSYS' 'socket EAFNOSUPPORT' 'socket EAFNOSUPPORT'
    'socket EAFNOSUPPORT' 'socket ok' 'socket ok' 'socket ok' 'unshare ok')
STATUS='echo $(id -u) $(id -G) $(sed -n "s/^\(Cap...\|NoNewPrivs\):.0*\(.\)/\2/p" /proc/self/status)'

# bats test_tags=vm
@test "the filter holds in the container and in each exec, and privileges=engine lifts it" {
    workload payload call "${CALLS[@]}"
    run -0 sbx_run
    assert_lines "${FILTERED[@]}"
    start_idle
    run -0 sbx exec "$ID" payload call "${CALLS[@]}"
    assert_lines "${FILTERED[@]}"

    use_id unfiltered
    SBX_FLAGS=(--set privileges=engine)
    workload payload call "${CALLS[@]:1:9}"
    run -0 sbx_run
    assert_lines 'clone EINVAL' 'setns EBADF' 'mount EFAULT' 'clone3 EINVAL' \
        'io_uring_setup EFAULT' 'keyctl ok' 'socket EPERM' 'socket EPERM' 'socket ok'
}

@test "a call that the filter doesn't list is absent, and so is any protocol but TCP, UDP and ping" {
    # SCTP by its number, and as the default protocol of SOCK_SEQPACKET; then MPTCP.
    workload payload call ustat modify_ldt {451..472} socket,2,1,132 socket,2,5 socket,2,1,262 \
        socket,2,1,6 socket,2,2,17
    run -0 sbx_run
    assert_equal "$(cut -d ' ' -f 2 <<<"$output" | uniq -c | xargs)" '24 ENOSYS 3 EPROTONOSUPPORT 2 ok'
}

@test "the kernel's command line, and all that /proc keeps for root, are empty" {
    local files
    readarray -t files < <(find /proc -maxdepth 1 -type f -perm -u+r ! -perm -o+r ! -name kmsg)
    assert_contains "${files[*]}" /proc/vmallocinfo
    files+=(/proc/cmdline /proc/kallsyms)
    local script='for file; do head -c 8 "$file"; done; ls /sys/kernel/slab 2>/dev/null; echo ran'
    workload sh -c "$script" - "${files[@]}"
    run -0 sbx_run
    assert_lines ran
    run -0 sbx try -- sh -c "$script" - "${files[@]}"
    assert_lines ran
}

@test "a call must pass both the config's filter and ours" {
    config '.linux.seccomp = {defaultAction: "SCMP_ACT_ALLOW",
        syscalls: [{names: ["getpriority"], action: "SCMP_ACT_ERRNO", errnoRet: 5}]}'
    workload payload call getpriority setns,-1
    run -0 sbx_run
    assert_lines 'getpriority EIO' 'setns EPERM'
}

@test "reduced takes NET_RAW and MKNOD, in an exec too" {
    add_capabilities CAP_NET_RAW CAP_MKNOD
    workload_sh "$STATUS"
    run -0 sbx_run
    assert_lines '0 0 0 4eb 4eb 4eb 0 1'
    start_idle
    run -0 sbx exec --cap CAP_NET_RAW "$ID" sh -c "$STATUS"
    assert_lines '0 0 0 4eb 4eb 4eb 0 1'
}

@test "dropped leaves no capability and no id of the host's root, in an exec too" {
    SBX_FLAGS=(--set privileges=dropped)
    config '.process.user.additionalGids = [0, 5]'
    workload_sh "$STATUS; echo reopened >/dev/stdout"
    run -0 sbx_run
    assert_lines '65534 65534 5 0 0 0 0 0 1' reopened
    start_idle
    run -0 sbx exec --user 1000:0 --cap CAP_KILL "$ID" sh -c "$STATUS"
    assert_lines '1000 65534 5 0 0 0 0 0 1'
}

@test "dropped keeps the root of a user namespace" {
    SBX_FLAGS=(--set privileges=dropped)
    set_namespace user
    config '.linux += ([{containerID: 0, hostID: 100000, size: 65536}]
        | {uidMappings: ., gidMappings: .})'
    workload_sh "$STATUS"
    run -0 sbx_run
    assert_lines '0 0 0 0 0 0 0 1'
}

@test "a setuid program gains nothing" {
    install -m 4755 "$ROOTFS/bin/payload" "$ROOTFS/bin/setuid-payload"
    config '.process.user = {uid: 1000, gid: 1000}'
    workload setuid-payload call setuid,0
    run -0 sbx_run
    assert_lines 'setuid EPERM'
    SBX_FLAGS=(--set privileges=engine)
    run -0 sbx_run
    assert_lines 'setuid ok'
}

# assert_refused PIECE: and starts again from the plain config.
assert_refused() {
    run sbx_run
    assert_error 'refused under privileges=reduced' "$1" '--set privileges=engine'
    assert_nothing_left
    reset_config
}

@test "a config that would void the policy is refused before anything is made" {
    add_capabilities CAP_SYS_PTRACE
    assert_refused CAP_SYS_PTRACE
    drop_namespace pid
    assert_refused "host's pid namespace"
    set_namespace pid "/proc/$$/ns/pid"
    assert_refused "host's pid namespace"
    set_namespace mount "/proc/$$/ns/mnt"
    assert_refused "host's mount namespace"
    config '.linux.resources.devices += [{allow: true, access: "rwm"}]'
    assert_refused 'all devices'
    add_mount cgroup cgroup /sys/fs/cgroup rw
    assert_refused 'writable cgroup tree'
    ln -s / "$BUNDLE/link"
    add_mount bind link /mnt rbind ro
    assert_refused "host's root"
    add_mount bind /var/run /mnt rbind
    assert_refused /run/docker.sock
}

@test "an engine's socket is found at any depth below a bind" {
    mkdir -p elsewhere/far/down
    background python3 -uc 'import signal, socket, sys
engine = socket.create_server(sys.argv[1], family=socket.AF_UNIX)
print("ready")
signal.pause()' "$WORK/elsewhere/far/down/docker.sock" >said
    await text said ready
    add_mount bind "$WORK/elsewhere" /mnt rbind
    run sbx_run
    assert_error "$WORK/elsewhere/far/down/docker.sock"
}

# RootlessKit moves the host's /run aside and links its entries back, in a new network namespace.
@test "an engine's socket is found from inside rootless Docker" {
    mkdir -p /run/.ro123/user/1000/podman elsewhere/podman
    ln -s .ro123/user /run/user
    defer rm -r /run/user /run/.ro123
    ln -s /run/user/1000 link
    for source in /run/user/1000/podman "$WORK/link" /run/.ro123; do
        add_mount bind "$source" /mnt rbind
        assert_refused "engine's socket"
    done
    background unshare --net listener datagrams elsewhere/podman/podman.sock
    await file elsewhere/podman/podman.sock
    add_mount bind "$WORK/elsewhere" /mnt rbind
    run sbx_run
    assert_error "$WORK/elsewhere/podman/podman.sock"
}

@test "a read-only bind of /sys leaves no cgroup tree below it writable" {
    add_mount bind /sys /mnt rbind ro
    workload awk '$5 ~ "^/mnt/fs/cgroup" { print substr($6, 1, 2) }' /proc/self/mountinfo
    run -0 sbx_run
    assert_equal "$(sort -u <<<"$output")" ro
}

@test "an exec with a capability outside the default set is refused" {
    start_idle
    run sbx exec --cap CAP_SYS_ADMIN "$ID" true
    assert_error CAP_SYS_ADMIN privileges=engine
}

@test "privileges=engine permits what the others refuse" {
    SBX_FLAGS=(--set privileges=engine)
    add_capabilities CAP_SYS_ADMIN
    workload mount -t tmpfs tmpfs /mnt
    run -0 sbx_run
}

@test "the kernel's settings are read-only even if the config leaves them open" {
    config '(.mounts[] | select(.type == "sysfs")).options = ["ro", "rw"]'
    add_mount proc proc /mnt
    # `test -w` says yes to root, and a write would change this machine.
    workload awk '$2 ~ /^.(sys|proc.sys|mnt.sys)$/ { print $2, substr($4, 1, 2) }' /proc/mounts
    run -0 sbx_run
    assert_lines '/sys ro' '/proc/sys ro' '/mnt/sys ro'
}

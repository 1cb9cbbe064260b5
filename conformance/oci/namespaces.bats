#!/usr/bin/env bats
# Namespaces, new, joined and shared, and what is set inside them.

load helpers

KINDS=(cgroup ipc mnt net pid time user uts)
SHOW_NAMESPACES="for kind in ${KINDS[*]}; do readlink /proc/self/ns/\$kind; done"

# The kinds of namespace in $output that the process has too.
shared_with() {
    local namespace shared=()
    for namespace in $(cd "/proc/$1/ns" && readlink "${KINDS[@]}"); do
        [[ $output != *"$namespace"* ]] || shared+=("${namespace%%:*}")
    done
    echo "${shared[*]}"
}

# bats test_tags=root,smoke
@test "the listed namespaces are new, and the others are the caller's" {
    workload_sh "$SHOW_NAMESPACES"
    run -0 sbx_run
    assert_equal "$(shared_with $$)" 'cgroup time user'
    set_namespace cgroup
    set_namespace time
    map_ids
    run -0 sbx_run
    assert_equal "$(shared_with $$)" ''
}

# bats test_tags=root,off
@test "with a mount namespace alone, the rest are the caller's" {
    config '.linux.namespaces = [{type: "mount"}] | del(.hostname)'
    workload_sh "$SHOW_NAMESPACES"
    run -0 sbx_run
    assert_equal "$(shared_with $$)" 'cgroup ipc net pid time user uts'
}

# bats test_tags=root,off
@test "without a mount namespace, the container is still confined to its root" {
    config '.linux.namespaces -= [{type: "mount"}] | .mounts |= .[:1]'
    workload ls /bin/payload
    run -0 sbx_run
    assert_lines /bin/payload
    # As under runc, mounts made in the caller's namespace are the caller's to remove.
    ! mountpoint -q "$ROOTFS" || umount --lazy --recursive "$ROOTFS"
}

# bats test_tags=off
@test "the first process is pid 1, leads a session, and has loopback up and nothing else" {
    workload_sh 'cut -d" " -f1,5,6 /proc/$$/stat; ip -o link | grep -c UP; ip -o -4 address'
    run -0 sbx_run
    assert_equal "${lines[0]}/${lines[1]}" '1 1 1/1'
    assert_contains "${lines[2]}" 127.0.0.1/8
}

# bats test_tags=root,off,smoke
@test "namespaces are joined by path, a user namespace among them" {
    map_ids
    set_namespace cgroup
    set_namespace time
    start_idle
    use_id "$ID-second"
    config "del(.hostname, .linux.uidMappings, .linux.gidMappings) | .linux.namespaces |= map(
        if .type == \"mount\" then . else .path = \"/proc/$PID/ns/\\(.type | sub(\"work\"; \"\"))\" end)"
    workload_sh "$SHOW_NAMESPACES; id -u"
    run -0 sbx_run
    assert_equal "$(shared_with "$PID") ${lines[-1]}" 'cgroup ipc net pid time user uts 0'
}

# bats test_tags=root,off
@test "a new user namespace goes with a network namespace that the host owns" {
    touch netns
    unshare --net=netns true
    defer umount "$WORK/netns"
    map_ids
    set_namespace network "$WORK/netns"
    config '.mounts |= map(select(.type != "sysfs"))'
    workload_sh 'readlink /proc/self/ns/net; exec payload idle'
    sbx_start
    await text "$OUT" "net:[$(stat -c %i netns)]"
    run -0 sbx exec "$ID" readlink /proc/self/ns/net
    assert_lines "net:[$(stat -c %i netns)]"
}

@test "a path to a namespace of another kind is refused" {
    set_namespace ipc /proc/self/ns/uts
    assert_refused /proc/self/ns/uts
}

# bats test_tags=root,smoke
@test "id maps are written, with several ranges, and files get the host's ids" {
    map_ids
    config '.linux.uidMappings += [{containerID: 70000, hostID: 300000, size: 10}] |
        .process.user = {uid: 70001, gid: 7, additionalGids: [8]}'
    workload_sh 'xargs </proc/self/uid_map; xargs </proc/self/gid_map; id -G; touch /tmp/file
        echo works >/dev/null'
    run -0 sbx_run
    assert_lines '0 100000 65536 70000 300000 10' '0 100000 65536' '7 8'
    assert_equal "$(stat -c %u:%g "$ROOTFS/tmp/file")" 300001:100007
}

# bats test_tags=root
@test "a user without a mapping is refused" {
    map_ids
    config '.process.user.uid = 70000'
    assert_refused 70000
}

# bats test_tags=root
@test "with id maps, a bind source may lie in a folder that only the host's root can enter" {
    mkdir -m 700 private
    mkdir private/data
    echo found >private/data/file
    map_ids
    add_mount bind "$WORK/private/data" /mnt bind
    workload cat /mnt/file
    run -0 sbx_run
    assert_lines found
}

# bats test_tags=root
@test "a cgroup namespace makes the container's cgroup the root" {
    set_namespace cgroup
    workload_sh 'cut -d: -f3 /proc/1/cgroup | sort -u'
    run -0 sbx_run
    assert_lines /
}

# bats test_tags=smoke
@test "time offsets hold for the first process and for exec" {
    set_namespace time
    config '.linux.timeOffsets = {monotonic: {secs: 7, nanosecs: 8}, boottime: {secs: 900000000}}'
    workload_sh 'xargs </proc/self/timens_offsets; cut -c1-2 /proc/uptime; exec payload idle'
    sbx_start
    await text "$OUT" ready
    assert_equal "$(<"$OUT")" $'monotonic 7 8 boottime 900000000 0\n90\nready'
    run -0 sbx exec "$ID" cat /proc/uptime
    assert_matches "$output" '^9[0-9]{8}\.'
    assert_state running
}

@test "sysctls are set in the container's namespaces, before /proc/sys turns read-only" {
    config '.linux.readonlyPaths = ["/proc/sys"] | .linux.sysctl = {"net.ipv4.ip_default_ttl": "99",
        "net/ipv4/tcp_fin_timeout": "77", "kernel.msgmax": "4321", "fs.mqueue.msg_max": "12"}'
    workload_sh 'cd /proc/sys; cat net/ipv4/ip_default_ttl net/ipv4/tcp_fin_timeout kernel/msgmax \
        fs/mqueue/msg_max'
    run -0 sbx_run
    assert_lines 99 77 4321 12
    assert_equal "$(</proc/sys/net/ipv4/ip_default_ttl)" 64
}

# bats test_tags=off
@test "a network sysctl is refused when the path names the caller's own namespace" {
    set_namespace network /proc/$$/ns/net
    config '.linux.sysctl["net.ipv4.ip_default_ttl"] = "99"'
    assert_refused net.ipv4.ip_default_ttl
    assert_equal "$(</proc/sys/net/ipv4/ip_default_ttl)" 64
}

# bats test_tags=root,off
@test "netDevices moves an interface in, renames it, keeps its addresses and brings it up" {
    ip link add outer0 type veth peer name peer0
    ip address add 192.0.2.7/24 dev outer0
    config '.linux.netDevices = {outer0: {name: "inner0"}, peer0: {}}'
    workload_sh 'ip -o -4 address show inner0; ip -o link show inner0; ip -o link show peer0'
    run -0 sbx_run
    assert_contains "${lines[0]}" 192.0.2.7/24
    assert_contains "${lines[1]}" ,UP
    assert_contains "${lines[2]}" peer0
    run ! ip link show outer0
}

# bats test_tags=root,off
@test "netDevices refuses an interface that doesn't exist" {
    config '.linux.netDevices = {missing0: {}}'
    assert_refused missing0
}

@test "an error names the ipc namespace in good English" {
    set_namespace ipc /proc/self/ns/uts
    assert_refused 'is not an ipc namespace'
    drop_namespace ipc
    config '.linux.sysctl["kernel.msgmax"] = "1"'
    assert_refused 'needs an ipc namespace'
}

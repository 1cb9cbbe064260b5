#!/usr/bin/env bats
# bats file_tags=cgroup
load ../lib/harness
load cgroups
PROFILE=off

# bats test_tags=vm
@test "memory, CPU, cpuset, pids and disk limits reach the kernel" {
    find_disk
    local disk="major: $MAJOR, minor: $MINOR"
    resources "{memory: {limit: $((64 * MIB)), swap: $((96 * MIB)), reservation: $((32 * MIB))},
        cpu: {shares: 512, quota: 25500, period: 50000, burst: 1000, cpus: \"0\", mems: \"0\"},
        pids: {limit: 20},
        blockIO: {throttleReadBpsDevice: [{$disk, rate: 1000000}],
                  throttleWriteBpsDevice: [{$disk, rate: 2000000}],
                  throttleReadIOPSDevice: [{$disk, rate: 300}],
                  throttleWriteIOPSDevice: [{$disk, rate: 400}]}}"
    sbx_create
    assert_limits $((64 * MIB)) $((96 * MIB)) 25500 50000
    assert_control cpuset.cpus 0 cpuset.mems 0 pids.max 20
    if is_v2; then
        assert_control memory.low $((32 * MIB)) cpu.weight 59 cpu.max.burst 1000 \
            io.max "$MAJOR:$MINOR rbps=1000000 wbps=2000000 riops=300 wiops=400"
    else
        assert_control cpu.shares 512 cpu.cfs_burst_us 1000 \
            blkio.throttle.read_bps_device "$MAJOR:$MINOR 1000000" \
            blkio.throttle.write_bps_device "$MAJOR:$MINOR 2000000" \
            blkio.throttle.read_iops_device "$MAJOR:$MINOR 300" \
            blkio.throttle.write_iops_device "$MAJOR:$MINOR 400"
    fi
}

# bats test_tags=vm
@test "the kernel holds a workload to its memory and pids limits" {
    resources "{memory: {limit: $((16 * MIB)), swap: $((16 * MIB))}, pids: {limit: 3}}"
    workload sh -c 'dd if=/dev/zero of=/dev/null bs=32M count=1; echo "dd: $?"
        sleep 600 & sleep 600 & echo three; sleep 600 & echo four'
    run ! sbx_run
    assert_contains "$output" 'dd: 137' three "can't fork"
    assert_lacks "$output" four
}

# bats test_tags=own
@test "Docker's zeros mean unset, and a pids limit of -1 means none" {
    resources '{memory: {limit: 0, swap: 0, kernel: 0, disableOOMKiller: false},
        cpu: {shares: 0, quota: 0, period: 0, idle: 1}, blockIO: {weight: 0}, pids: {limit: -1}}'
    sbx_create
    assert_control pids.max max cpu.idle 1
    assert_equal "$(<"$ERR")" ''
}

# bats test_tags=own,vm
@test "a pids limit of 0 is a real limit" {
    resources '{pids: {limit: 0}}'
    workload sh -c 'echo started; true & echo forked'
    run ! sbx_run
    assert_contains "$output" started "can't fork"
    assert_lacks "$output" forked
}

# bats test_tags=v1
@test "v1 has swappiness and the OOM killer's switch, and no unified" {
    resources '{memory: {swappiness: 7, disableOOMKiller: true}}'
    sbx_create
    assert_control memory.swappiness 7 memory.oom_control 'oom_kill_disable 1'
    use_id "other-$ID"
    resources '{unified: {"pids.max": "5"}}'
    run sbx_run
    assert_error 'unified' v1
}

# Of the test beds, only the VM has these controllers on v1.
# bats test_tags=v1,systemd
@test "v1 has network classes and huge pages" {
    resources "{network: {classID: 1048577, priorities: [{name: \"lo\", priority: 5}]},
        hugepageLimits: [{pageSize: \"2MB\", limit: $((4 * MIB))}]}"
    sbx_create
    assert_control net_cls.classid 1048577 hugetlb.2MB.limit_in_bytes $((4 * MIB))
    find_folder net_prio
    assert_contains "$(nsenter --target 1 --net cat "$FOLDER/net_prio.ifpriomap")" 'lo 5'
}

# bats test_tags=v2,root
@test "v2 has unified, which wins, and huge pages and an I/O weight" {
    resources "{pids: {limit: 5}, blockIO: {weight: 500},
        hugepageLimits: [{pageSize: \"2MB\", limit: $((4 * MIB))}],
        unified: {\"pids.max\": \"9\", \"memory.high\": \"50M\", \"cgroup.max.depth\": \"2\"}}"
    sbx_create
    assert_control pids.max 9 memory.high $((50 * MIB)) cgroup.max.depth 2 \
        io.weight 'default 4950' hugetlb.2MB.max $((4 * MIB))
}

# bats test_tags=v2,own
@test "v2 refuses a unified file that it lacks, and warns of what only v1 has" {
    resources '{memory: {swappiness: 7}}'
    run -0 sbx_run
    assert_contains "$output" memory.swappiness 'no effect'
    resources '{memory: {}, unified: {"nothing.max": "1"}}'
    run sbx_run
    assert_error nothing.max 'controller is not available'
}

# bats test_tags=own
@test "a limit that the kernel refuses is an error that names it" {
    resources '{cpu: {cpus: "4095"}}'
    run sbx_run
    assert_error linux.resources cpuset.cpus 4095
    resources '{cpu: {}, hugepageLimits: [{pageSize: "3KB", limit: 1}]}'
    run sbx_run
    assert_error hugetlb.3KB
    assert_lacks "$output" 'no such file'
}

# bats test_tags=v1,cgroupfs,own
@test "on v1, a CPU quota above the parent's gives way to it, with a warning" {
    mkdir -p /sys/fs/cgroup/cpu/tests
    echo 30000 >/sys/fs/cgroup/cpu/tests/cpu.cfs_quota_us
    defer eval 'echo -1 >/sys/fs/cgroup/cpu/tests/cpu.cfs_quota_us'
    resources '{cpu: {quota: 100000, period: 50000}}'
    sbx_create
    assert_control cpu.cfs_quota_us 15000
    assert_contains "$(<"$ERR")" warning 'from 100000 to 15000'
    run -0 sbx update --cpu-quota 20000 "$ID"
    assert_contains "$output" 'from 20000 to 15000'
    run -0 sbx update --cpu-quota 10000 "$ID"
    assert_equal "$output" ''
    sbx delete --force "$ID"

    # A level's own `cpus` was asked for by nobody.
    reset_config
    workload echo ran
    PROFILE=standard run -0 sbx_run
    assert_lines ran
}

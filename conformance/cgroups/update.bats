#!/usr/bin/env bats
# bats file_tags=cgroup
load ../lib/harness
load cgroups
PROFILE=off

# bats test_tags=vm
@test "flags move limits up and down, and leave the rest" {
    resources "{memory: {limit: $((64 * MIB)), swap: $((64 * MIB))}, cpu: {quota: 50000},
        pids: {limit: 20}}"
    start_idle
    sbx update --memory 128m --memory-swap 1G --cpu-period 200000 "$ID"
    assert_limits $((128 * MIB)) $((1024 * MIB)) 50000 200000
    sbx update --memory 32M --memory-swap 48MiB --cpu-quota 30000 --cpu-burst 20000 "$ID"
    assert_limits $((32 * MIB)) $((48 * MIB)) 30000 200000
    assert_control pids.max 20
    sbx update --memory-swap 64m --cpu-quota 10000 --cpu-burst 0 --cpu-share 2048 --cpuset-cpus 0 \
        --cpuset-mems 0 --memory-reservation 8m --pids-limit -1 "$ID"
    assert_limits $((32 * MIB)) $((64 * MIB)) 10000 200000
    assert_control pids.max max cpuset.cpus 0
    sbx update --memory -1 --cpu-quota -1 --cpu-idle 1 "$ID"
    if is_v2; then
        assert_control memory.max max memory.swap.max max memory.low $((8 * MIB)) \
            cpu.max 'max 200000' cpu.idle 1
    else
        assert_control memory.memsw.limit_in_bytes 9223372036854771712 cpu.cfs_quota_us -1 cpu.idle 1
    fi
}

# bats test_tags=vm
@test "--resources reads a file or the input, and a paused container stays paused" {
    start_idle
    echo '{"pids": {"limit": 30}}' >limits.json
    sbx update --resources=limits.json "$ID"
    assert_control pids.max 30
    sbx pause "$ID"
    sbx update -r - --pids-limit 99 "$ID" <<<'{"pids": {"limit": 40}, "cpu": {"shares": 0}}'
    assert_control pids.max 40
    assert_state paused
}

# bats test_tags=own
@test "bad values and a stopped container are refused" {
    start_idle
    run sbx update --memory 1x "$ID"
    assert_error --memory 1x
    run sbx update --blkio-weight 70000 "$ID"
    assert_error --blkio-weight
    run sbx update -r - "$ID" <<<'{"memory": {"limit": "lots"}}'
    assert_error memory.limit
    run sbx update -r - "$ID" <<<'{"unified": {"../pids.max": "1"}}'
    assert_error unified
    run sbx update --l3-cache-schema L3:0=f "$ID"
    assert_error RDT
    sbx kill "$ID"
    assert_exit "$PID" 42
    run sbx update --pids-limit 9 "$ID"
    assert_error 'container not running'
}

# bats test_tags=own
@test "an update that the kernel refuses in part changes nothing" {
    resources "{memory: {limit: $((64 * MIB)), swap: $((64 * MIB))}, cpu: {quota: 50000}}"
    start_idle
    run sbx update --memory 128m --memory-swap 256m --cpu-quota 20000 --cpuset-cpus 4095 "$ID"
    assert_error cpuset.cpus
    assert_limits $((64 * MIB)) $((64 * MIB)) 50000 100000
    is_v2 && return
    run sbx update --memory 128m "$ID"
    assert_error memory.swap
}

# bats test_tags=own,vm
@test "checkBeforeUpdate refuses a limit below what is in use" {
    workload_sh 'head -c 8388608 /dev/zero >/dev/ballast; exec payload idle'
    sbx_start
    await text "$OUT" ready
    run sbx update -r - "$ID" <<<"{\"memory\": {\"limit\": $MIB, \"checkBeforeUpdate\": true}}"
    assert_error "$MIB" 'the container uses'
    assert_state running
}

# bats test_tags=own,vm
@test "under the policy, an update keeps the keeper's pid, no swap and the operator's ceiling" {
    PROFILE=capped
    write_policy '{"profiles": {"capped": {"memory": "64m", "ceiling": {"memory": "256m"}}}}'
    start_idle
    sbx update --memory 128m --pids-limit 30 "$ID"
    assert_limits $((128 * MIB)) $((128 * MIB)) 200000 100000
    assert_control pids.max 31
    run sbx update --memory 512m "$ID"
    assert_error memory ceiling
    run sbx update --memory -1 "$ID"
    assert_error memory ceiling
    assert_limits $((128 * MIB)) $((128 * MIB)) 200000 100000
}

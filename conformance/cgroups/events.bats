#!/usr/bin/env bats
# bats file_tags=cgroup
load ../lib/harness
load cgroups
PROFILE=off

# bats test_tags=vm
@test "--stats prints one line of counters" {
    resources "{memory: {limit: $((64 * MIB)), swap: $((96 * MIB))}, pids: {limit: 20}}"
    workload_sh 'head -c 8388608 /dev/zero >/dev/ballast; exec payload idle'
    sbx_start
    await text "$OUT" ready
    run -0 sbx events --stats "$ID"
    assert_equal "${#lines[@]}" 1
    assert_json "$output" ".type == \"stats\" and .id == \"$ID\" and (.data |
        keys == [\"blkio\", \"cpu\", \"cpuset\", \"hugetlb\", \"intel_rdt\", \"memory\",
                 \"network_interfaces\", \"pids\"]
        and .pids == {current: 1, limit: 20} and .cpu.usage.total > 0 and (.memory |
            .usage.limit == $((64 * MIB)) and .swap.limit == $((96 * MIB))
            and .usage.usage >= $((8 * MIB)) and .raw.shmem >= $((4 * MIB))))"
}

# bats test_tags=vm
@test "events streams counters and each time memory runs out, and ends with the container" {
    resources "{memory: {limit: $((16 * MIB)), swap: $((16 * MIB))}}"
    start_idle
    sbx_background events --interval 100ms "$ID" >events.json
    local events=$!
    await text events.json '"stats"'
    run -137 sbx exec "$ID" dd if=/dev/zero of=/dev/null bs=32M count=1
    await text events.json "{\"type\":\"oom\",\"id\":\"$ID\"}"
    sbx delete --force "$ID"
    wait "$events"
}

@test "events needs a running container and an interval above zero" {
    start_idle
    run sbx events --interval 0 "$ID"
    assert_error interval
    sbx kill "$ID"
    assert_exit "$PID" 42
    run sbx events --stats "$ID"
    assert_error 'not running'
}

#!/usr/bin/env bats
# What `create` decided holds for the commands that come later, and how those can change it.

load ../lib/harness
load records
PROFILE=standard

# bats test_tags=root
@test "under strict, exec and cp have the main command's user in the host's own user namespace" {
    PROFILE=strict
    set_namespace user /proc/self/ns/user
    config '.linux.uidMappings = [{containerID: 0, hostID: 100000, size: 65536}]
        | .linux.gidMappings = .linux.uidMappings'
    workload_sh 'id -u; exec payload idle'
    sbx_start
    await text "$OUT" ready
    assert_contains "$(<"$OUT")" 65534
    touch file
    sbx cp file "$ID:/tmp/file"
    run -0 sbx exec "$ID" sh -c 'id -u; stat -c %u /tmp/file'
    assert_lines 65534 65534
}

# bats test_tags=cgroup,vm
@test "after update, a memory kill's notice and record give the new limit" {
    mkfifo input
    exec {writer}<>input
    workload_sh 'echo ready; read -r _; exec payload hog 200'
    sbx_start <input
    await text "$OUT" ready
    sbx update --memory 64m "$ID"
    run -137 sbx exec "$ID" payload hog 200
    assert_contains "$output" memory=64MiB
    echo >&"$writer"
    assert_exit "$PID" 137
    assert_contains "$(<"$ERR")" memory=64MiB
    assert_lacks "$(<"$ERR")" 2GiB
    assert_record '.reason == "memory" and .policy.memory == "64MiB"'
}

@test "a flag that tightens holds for an exec, and one that cannot gets a warning" {
    start_idle
    run -124 sbx --set exec-timeout=100ms exec "$ID" sleep 600
    assert_contains "$output" exec-timeout=100ms
    run -0 --separate-stderr sbx --set output=2m --set timeout=1s exec "$ID" echo ran
    assert_lines ran
    assert_contains "$stderr" 'ignored timeout=1s, output=2MiB'
    PROFILE=strict run -0 sbx exec "$ID" true
    assert_json "$(sbx result --execs "$ID")" 'map(.policy.output) == ["1MiB", "1MiB", "100KiB"]'
    assert_state running
}

@test "flags that repeat those of create say nothing, and leave a granted request alone" {
    write_policy '{"profiles": {"own": {"level": "standard", "ceiling": {"output": "8m"}}}}'
    PROFILE=own SBX_FLAGS=(--set output=2m --set timeout=1h)
    add_env AGENTSBX_OUTPUT=4m
    start_idle
    run -0 sbx exec "$ID" true
    assert_lines
    assert_json "$(sbx result --execs "$ID")" '.[0].policy.output == "4MiB"'
}

# bats test_tags=cgroup
@test "a stricter profile holds for a fork, but for its root, and a looser flag does not" {
    SBX_FLAGS=(--set root=ephemeral)
    start_idle
    sbx snapshot --files-only "$ID" one
    SBX_FLAGS=() PROFILE=strict
    run -0 sbx fork one copy
    assert_contains "$output" 'ignored root=readonly:'
    run -0 sbx exec copy id -u
    assert_lines 65534
    assert_json "$(sbx result --execs copy)" '.[0].policy | .memory == "512MiB" and .timeout == "30s"'
    PROFILE='' run -0 sbx --set network=engine fork one other
    assert_contains "$output" 'ignored network=engine'
    PROFILE='' sbx exec other true
    assert_json "$(sbx result --execs other)" '.[0].policy.network == "isolated"'
}

@test "a stored plan that lacks a key still serves exec and diff" {
    SBX_FLAGS=(--set root=ephemeral)
    start_idle
    python3 - "$STATE_ROOT/$ID/plan.json" <<'END'
import json, sys
plan = json.load(open(sys.argv[1]))
del plan["policy"]["keys"]["on-overflow"]
json.dump(plan, open(sys.argv[1], "w"))
END
    sbx exec "$ID" touch /new
    assert_contains "$(sbx diff "$ID")" 'A /new'
    assert_json "$(sbx result --execs "$ID")" '.[0].policy["on-overflow"] == "truncate"'
}

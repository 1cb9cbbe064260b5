#!/usr/bin/env bats
# A user to whom no cgroup is delegated.
# bats file_tags=own,rootless,cgroupfs

load ../lib/harness
PROFILE=standard

@test "standard runs without its built-in cgroup limits, and says so" {
    workload_sh 'ulimit -n'
    add_env AGENTSBX_OPEN_FILES=99
    run -0 --separate-stderr sbx_run
    assert_lines 99
    assert_contains "$stderr" 'agentsbx: ' memory cpus pids
    assert_json "$(sbx result "$ID")" '.unenforced == ["memory", "cpus", "pids"]'
}

@test "a limit that somebody chose fails create" {
    PROFILE=strict run sbx_run
    assert_error 'memory=512MiB (level strict) cannot be enforced' Delegate=
    add_env AGENTSBX_PIDS=10
    run sbx_run
    assert_error 'pids=10 (variable AGENTSBX_PIDS) cannot be enforced'
}

@test "strict without those limits keeps the user's own root, with scratch space" {
    SBX_FLAGS=(--set memory=none --set cpus=none --set pids=none)
    workload_sh 'id -u; echo text >~/file; cat /root/file; ! touch /file 2>&-'
    PROFILE=strict run -0 sbx_run
    assert_lines 0 text
}

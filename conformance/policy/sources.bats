#!/usr/bin/env bats
# Levels, the policy file, profiles and requests, as a running workload meets them.
# bats file_tags=own,root

load ../lib/harness
PROFILE=

# The limit on open files shows which value won.
setup() {
    harness_setup
    workload_sh 'ulimit -n'
}

@test "each level runs its workload with its own user, filter and root" {
    workload_sh 'echo $(id -u) $(sed -n "s/^\(NoNewPrivs\|Seccomp\):.//p" /proc/self/status) \
        $(touch /file 2>/dev/null && echo writable || echo readonly) $(($$ > 1))'
    PROFILE=strict run -0 sbx_run
    assert_lines '65534 1 2 readonly 1'
    PROFILE='' run -0 sbx_run
    assert_lines '0 1 2 writable 1'
    PROFILE=light run -0 sbx_run
    assert_lines '0 1 2 writable 1'
    PROFILE=minimal run -0 sbx_run
    assert_matches "$output" '^0 0 . writable 1$'
    PROFILE=off run -0 sbx_run
    assert_matches "$output" '^0 0 . writable 0$'
}

@test "the file's default, then --profile, then --set" {
    write_policy '{"default": "one", "profiles": {"one": {"open-files": 101},
                   "two": {"level": "light", "open-files": "102"}}}'
    run -0 sbx_run
    assert_lines 101
    PROFILE=two run -0 sbx_run
    assert_lines 102
    SBX_FLAGS=(--set open-files=50 --set ' open-files = 103 ')
    PROFILE=two run -0 sbx_run
    assert_lines 103
}

@test "--policy replaces the usual file, and may have comments, CRLF and a byte order mark" {
    write_policy 'not read'
    printf '\xef\xbb\xbf// ours\r\n{"profiles": {/* all */ "standard": {"open-files": 104}}}\r\n' >own
    SBX_FLAGS=(--policy own)
    run -0 sbx_run
    assert_lines 104
}

@test "called as agentsbx-NAME it takes that profile, unless --profile names another" {
    write_policy '{"profiles": {"my-build": {"open-files": 105}}}'
    ln -s "$AGENTSBX" agentsbx-my-build
    ln -s "$AGENTSBX" agentsbx-my-biuld
    AGENTSBX=$WORK/agentsbx-my-build run -0 sbx_run
    assert_lines 105
    AGENTSBX=$WORK/agentsbx-my-build PROFILE=strict run -0 sbx_run
    assert_lines 1024
    AGENTSBX=$WORK/agentsbx-my-biuld run sbx_run
    assert_error 'no profile "my-biuld"' 'nearest is "my-build"'
}

@test "a policy file that cannot be used fails create, but not the end of a running container" {
    start_idle
    write_policy '{"profiles": {"unused": {"timout": 5}}}'
    ID=other run sbx_run
    assert_error "$POLICY_FILE" profiles.unused 'nearest is "timeout"'
    ln -sf /nonexistent "$POLICY_FILE"
    ID=other run sbx_run
    assert_error "$POLICY_FILE is missing"
    assert_lacks "$output" 'no such file'
    run -0 sbx exec "$ID" true
    sbx kill "$ID" TERM
    assert_exit "$PID" 42
}

@test "the tightest request wins, and the workload sees none of them" {
    workload_sh 'ulimit -n; id -u; env | grep -c AGENTSBX_ || true'
    annotate io.agentsbx.open-files 106
    add_env AGENTSBX_OPEN_FILES=200 AGENTSBX_LEVEL=strict
    run -0 sbx_run
    assert_lines 106 65534 0
}

@test "level off ignores requests and leaves the environment alone" {
    workload_sh 'echo $AGENTSBX_NONSENSE'
    add_env AGENTSBX_NONSENSE=kept
    PROFILE=off run -0 sbx_run
    assert_lines kept
}

@test "a request beyond the ceiling names the line that permits it" {
    write_policy '{"profiles": {"standard": {"open-files": 100}}}'
    add_env AGENTSBX_OPEN_FILES=107
    run sbx_run
    assert_error 'variable AGENTSBX_OPEN_FILES' 'ceiling of 100' '"ceiling": {"open-files": "107"}'
    write_policy '{"profiles": {"standard": {"open-files": 100, "ceiling": {"open-files": "107"}}}}'
    run -0 sbx_run
    assert_lines 107
}

@test "an exec keeps the policy of create, and may ask only for its own keys" {
    write_policy '{"profiles": {"standard": {"open-files": 108}}}'
    add_env AGENTSBX_PIDS=50
    start_idle
    write_policy '{}'
    run -0 sbx exec --env AGENTSBX_PIDS=50 --env AGENTSBX_EXEC_TIMEOUT=1h "$ID" \
        sh -c 'ulimit -n; env | grep -c AGENTSBX_; echo $GOMAXPROCS'
    assert_lines 108 0 2
    run -124 sbx exec --env AGENTSBX_EXEC_TIMEOUT=100ms "$ID" payload idle
    run sbx exec --env AGENTSBX_PIDS=60 "$ID" true
    assert_error 'variable AGENTSBX_PIDS' 'fixed when the container is created'
    run sbx exec --env AGENTSBX_OUTPUT=1g "$ID" true
    assert_error 'ceiling of 64MiB'
}

@test "an image that poses as a pause container gets no output and no exec" {
    annotate io.kubernetes.cri.container-type sandbox
    workload_sh 'echo leaked; ulimit -n >&2'
    run -0 sbx_run
    assert_lacks "$output" leaked 64
    workload payload idle
    sbx_start
    run sbx exec "$ID" true
    assert_error 'pause container'
}

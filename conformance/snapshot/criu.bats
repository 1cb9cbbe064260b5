# bats file_tags=own,root
# What `checkpoint` and `restore` do without a working CRIU. conformance/vm has the rest.
load ../lib/harness
PROFILE=standard

# assert_refused FLAG... -- PIECE...: of a checkpoint, after which the sandbox still answers.
assert_refused() {
    local flags=()
    while [[ $1 != -- ]]; do
        flags+=("$1")
        shift
    done
    run sbx checkpoint "${flags[@]}" "$ID"
    assert_error "${@:2}"
    assert_state running
    assert_equal "$(sbx exec "$ID" echo alive)" alive
    [[ ! -e checkpoint/agentsbx.json ]]
}

@test "a missing CRIU is named, with the fix" {
    start_idle
    host_mount --bind /dev/null "$(command -v criu)"
    assert_refused -- 'criu program is missing' install
    [[ ! -e checkpoint ]]
}

@test "so is a missing libcriu" {
    start_idle
    host_mount --bind /dev/null "$(ldconfig -p | awk '/libcriu.so.2 / { print $NF; exit }')"
    assert_refused -- libcriu.so.2 install
}

@test "a broken CRIU leaves the sandbox running, and its deadline too" {
    SBX_FLAGS=(--set timeout=3s)
    start_idle
    host_mount --bind /bin/false "$(command -v criu)"
    assert_refused -- 'CRIU ended with code 1' 'criu check'
    assert_exit "$PID" 124
}

@test "a restore that a broken CRIU fails leaves nothing" {
    start_idle
    mkdir checkpoint
    # jq rounds the number that stands for no limit.
    jq --slurp 'add | {version: 1, policy, spent: {}, ownPids: true, twoNetworks: true, mounts: [], streams}' \
        "$STATE_ROOT/$ID"/{state,plan}.json |
        sed s/18446744073709552000/18446744073709551615/ >checkpoint/agentsbx.json
    sbx delete --force "$ID"
    host_mount --bind /bin/false "$(command -v criu)"
    run sbx restore --bundle "$BUNDLE" "$ID"
    assert_error 'CRIU ended with code 1' 'criu check'
    [[ ! -e $STATE_ROOT/$ID ]]
}

@test "bad flags and folders get one line" {
    start_idle
    assert_refused --manage-cgroups-mode hard -- 'soft, full, strict or ignore'
    assert_refused --empty-ns ipc -- 'only network'
    assert_refused --parent-path /parent -- relative
    assert_refused --parent-path ../missing -- 'invalid --parent-path'
    assert_refused --page-server nowhere -- ADDRESS:PORT
    assert_refused --status-fd 99 -- 'not open'
    run sbx restore --bundle "$BUNDLE" other
    assert_error 'no agentsbx.json'
    echo '{"version": 2}' >checkpoint/agentsbx.json
    run sbx restore --bundle "$BUNDLE" other
    assert_error 'newer agentsbx'
}

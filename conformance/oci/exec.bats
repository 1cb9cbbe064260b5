#!/usr/bin/env bats
# exec, with each of its flags but --cgroup.

load helpers

CAPABILITY_SETS='s/^Cap\(...\):.0*/\1=/p'

# bats test_tags=smoke,core
@test "exec joins the container, and passes on input, outputs and the exit code" {
    add_env FROM=config
    set_namespace cgroup
    workload_sh 'readlink_all() { for n in cgroup ipc mnt net pid user uts; do
        readlink /proc/self/ns/$n; done; }; readlink_all >/tmp/namespaces; exec payload idle'
    sbx_start
    await text "$OUT" ready
    run -9 --separate-stderr sbx exec "$ID" sh -c 'cat; echo $FROM $HOME; payload fds
        for n in cgroup ipc mnt net pid user uts; do readlink /proc/self/ns/$n; done >&2
        exit 9' <<<in 7</
    assert_lines in 'config /root' '0 1 2'
    assert_equal "$stderr" "$(<"$ROOTFS/tmp/namespaces")"
    assert_state running
}

@test "exec works before start, and not after the end" {
    sbx_create
    run -0 sbx exec "$ID" echo early
    assert_lines early
    sbx start "$ID"
    assert_exit "$PID" 0
    run -255 sbx exec "$ID" true
    assert_error stopped
}

@test "exec gives 128 + the signal, and 255 for a failure of its own" {
    local missing=255 unexecutable=255
    [[ $PROFILE == off ]] || missing=127 unexecutable=126
    start_idle
    run -138 sbx exec "$ID" sh -c 'kill -USR1 $$'
    run "-$missing" sbx exec "$ID" missing
    assert_error 'executable file not found in $PATH'
    run "-$missing" sbx exec "$ID" /bin/missing
    assert_error 'no such file or directory'
    run "-$unexecutable" sbx exec "$ID" /etc/passwd
    assert_error 'permission denied'
    run -255 sbx exec --cwd /missing "$ID" true
    assert_error /missing
    run -255 sbx exec "$ID"
    assert_state running
}

@test "--cwd and -e are applied, and flags after the id belong to the program" {
    add_env KEPT=1 CHANGED=1
    start_idle
    run -0 sbx exec --cwd /home -e CHANGED=2 -e 'ADDED=a,b c' "$ID" \
        sh -c 'echo $PWD $KEPT $CHANGED $ADDED $1' - --cwd
    assert_lines '/home 1 2 a,b c --cwd'
}

# bats test_tags=root
@test "--user and -g are applied, and HOME follows the user" {
    start_idle
    run -0 sbx exec --user 1000:2000 -g 5 -g 6 "$ID" sh -c 'id -u; id -G; echo $HOME'
    assert_lines 1000 '2000 5 6' /home/user
    run -0 sbx exec -u 4321 "$ID" sh -c 'id -u; id -g; echo $HOME'
    assert_lines 4321 0 /
}

# bats test_tags=own
@test "a --user that isn't a number in range is refused, and never becomes root" {
    start_idle
    for user in root 1000x -1 4294967295 4294967296 1000: 1000:x :5 '1 '; do
        run -255 sbx exec --user "$user" "$ID" echo ran
        assert_error --user
    done
}

@test "exec has the container's capabilities, and --cap adds one, though not as inheritable" {
    config '.process.capabilities[] = ["CAP_KILL"]'
    start_idle
    run -0 sbx exec "$ID" sed -n "$CAPABILITY_SETS" /proc/self/status
    assert_lines Inh= Prm=20 Eff=20 Bnd=20 Amb=
    run -0 sbx exec --cap CAP_CHOWN "$ID" sed -n "$CAPABILITY_SETS" /proc/self/status
    assert_lines Inh= Prm=21 Eff=21 Bnd=21 Amb=
}

# bats test_tags=off
@test "--no-new-privs is applied" {
    start_idle
    run -0 sbx exec --no-new-privs "$ID" grep NoNewPrivs /proc/self/status
    assert_lines $'NoNewPrivs:\t1'
}

@test "--process takes nothing of the environment of the container's config" {
    add_env FROM=config
    start_idle
    process_file '.cwd = "/home" | .env += ["OWN=1", "HOME="] |
        .rlimits = [{type: "RLIMIT_NOFILE", soft: 50, hard: 60}] |
        .scheduler = {policy: "SCHED_BATCH", nice: 3} |
        .args = ["sh", "-c", "echo $PWD ${FROM-unset} $OWN $HOME; ulimit -n; payload scheduler"]'
    run -0 sbx exec --process process.json "$ID"
    assert_lines '/home unset 1 /root' 50 'policy=3 nice=3 flags=0'
}

@test "--process without capabilities gets the container's" {
    config '.process.capabilities[] = ["CAP_KILL"]'
    start_idle
    process_file '.args = ["grep", "CapBnd", "/proc/self/status"]'
    run -0 sbx exec -p process.json "$ID"
    assert_lines $'CapBnd:\t0000000000000020'
}

# bats test_tags=own
@test "a malformed --process file gets one line that names it and the field" {
    start_idle
    process_file '.user.uid = "root"'
    run -255 sbx exec --process process.json "$ID"
    assert_error process.json user.uid
    process_file '.cwd = "relative"'
    run -255 sbx exec --process process.json "$ID"
    assert_error process.json cwd
    run -255 sbx exec --process missing.json "$ID"
    assert_error missing.json
}

@test "exec inherits seccomp, personality, memory policy and oomScoreAdj" {
    config '.process.oomScoreAdj = 456 | .linux += {personality: {domain: "LINUX32"},
        memoryPolicy: {mode: "MPOL_BIND", nodes: "0"}, seccomp: {defaultAction: "SCMP_ACT_ALLOW",
            syscalls: [{names: ["getpgid"], action: "SCMP_ACT_ERRNO"}]}}'
    start_idle
    run -0 sbx exec "$ID" sh -c 'payload call getpgid; uname -m; payload mempolicy
        cat /proc/self/oom_score_adj'
    assert_lines 'getpgid EPERM' "$(linux32 uname -m)" 'mode=0x2 nodes=0x1' 456
}

# bats test_tags=root
@test "execCPUAffinity binds exec, and not the first process" {
    local cpus
    cpus=$(sed -n 's/^Cpus_allowed_list:\t//p' /proc/self/status)
    config ".process.execCPUAffinity = {initial: \"${cpus%%[-,]*}\", final: \"${cpus##*[-,]}\"}"
    start_idle
    run -0 sbx exec "$ID" sed -n 's/^Cpus_allowed_list:\t//p' /proc/self/status /proc/1/status
    assert_lines "${cpus##*[-,]}" "$cpus"
}

# bats test_tags=smoke,core
@test "--detach leaves the process to the caller's reaper, with --pid-file and --pidfd-socket" {
    start_idle
    background listener pidfd socket >received
    await file socket
    sbx exec --detach --pid-file pid --pidfd-socket "$WORK/socket" "$ID" payload idle >out 2>&1
    await text out ready
    await text received "$(<pid)"
    kill "$(<pid)"
    assert_exit "$(<pid)" 42
    assert_state running
}

@test "exec in the foreground forwards signals" {
    start_idle
    sbx_background exec "$ID" payload idle >out
    local runtime=$! code=0
    await text out ready
    kill "$runtime"
    wait "$runtime" || code=$?
    assert_equal "$code" 42
    assert_equal "$(<"$OUT")" ready
}

@test "--preserve-fds passes that many descriptors" {
    start_idle
    echo three >three
    sbx_with_fds exec --preserve-fds 1 "$ID" sh -c 'cat <&3; payload fds' >out 3<three 4<three
    assert_equal "$(<out)" $'three\n0 1 2 3'
}

# bats test_tags=root
@test "--ignore-paused runs the program once the container is resumed" {
    start_idle
    sbx pause "$ID"
    sbx_background exec --ignore-paused "$ID" echo ran >out
    local runtime=$!
    assert_state paused
    [[ ! -s out ]]
    sbx resume "$ID"
    wait "$runtime"
    assert_equal "$(<out)" ran
}

# bats test_tags=own
@test "under a policy, --apparmor with a profile that cannot be applied is an error" {
    PROFILE=standard
    start_idle
    run -255 sbx exec --apparmor agentsbx-no-such-profile "$ID" true
    assert_contains "${output,,}" apparmor
}

@test "the container's end takes its execs with it" {
    start_idle
    sbx exec --detach --pid-file pid "$ID" sleep 600 >/dev/null 2>&1
    sbx kill "$ID"
    assert_exit "$PID" 42
    assert_exit "$(<pid)" 137
}

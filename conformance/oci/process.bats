#!/usr/bin/env bats
# Each field of `process`.

load helpers

# bats test_tags=smoke
@test "arguments, environment, folder, umask and names arrive as written" {
    config '.process.cwd = "/home/user" | .process.user.umask = 63 | .domainname = "example.test"'
    add_env 'SPACED=a b=c' EMPTY= TWICE=1 TWICE=2
    workload sh -c 'printf "[%s]" "$@" "$SPACED" "${EMPTY-unset}" "$TWICE" "${TESTBED-unset}"; echo
        pwd; umask; cat /proc/sys/kernel/hostname /proc/sys/kernel/domainname' - '' 'é "x"'
    run -0 sbx_run
    assert_lines '[][é "x"][a b=c][][2][unset]' /home/user 0077 sandbox example.test
}

@test "the umask is 022 and no signal is blocked or ignored, whatever the caller's were" {
    workload_sh 'umask; exec grep -E "^Sig(Blk|Ign)" /proc/self/status'
    write_config
    is_peer || SBX_WRAPPER=(env '--block-signal=USR1' '--ignore-signal=HUP,PIPE')
    umask 077
    run -0 sbx_run
    assert_lines 0022 $'SigBlk:\t0000000000000000' $'SigIgn:\t0000000000000000'
}

@test "a missing working folder is made" {
    config '.process.cwd = "/new/folder"'
    workload pwd
    run -0 sbx_run
    assert_lines /new/folder
}

@test "the program is found along the container's PATH, or from the working folder" {
    mkdir "$ROOTFS"/{first,second}
    touch "$ROOTFS/first/tool"
    printf '#!/bin/sh\necho second\n' >"$ROOTFS/second/tool"
    chmod +x "$ROOTFS/second/tool"
    config '.process.env = ["PATH=/missing:/first:/second"] | .process.cwd = "/second"'
    for program in tool ./tool; do
        workload "$program"
        run -0 sbx_run
        assert_lines second
    done
}

@test "a script whose interpreter is missing fails with a message" {
    printf '#!/missing\n' >"$ROOTFS/bin/script"
    chmod +x "$ROOTFS/bin/script"
    workload script
    run ! sbx_run
    assert_contains "$output" 'no such file or directory'
}

# bats test_tags=root
@test "HOME, unset or empty, comes from the container's passwd, or else is /" {
    workload_sh 'echo "$HOME"'
    run -0 sbx_run
    assert_lines /root
    config '.process.user.uid = 1000'
    add_env HOME=
    run -0 sbx_run
    assert_lines /home/user
    config '.process.user.uid = 4321'
    run -0 sbx_run
    assert_lines /
    add_env HOME=/given
    run -0 sbx_run
    assert_lines /given
}

# bats test_tags=own
@test "a passwd that is a FIFO does not hang the start" {
    rm "$ROOTFS/etc/passwd"
    mkfifo "$ROOTFS/etc/passwd"
    workload_sh 'echo "$HOME"'
    run -0 --separate-stderr sbx_run
    assert_lines /
}

# bats test_tags=root
@test "ids and groups are exactly those given, and a numeric name in passwd changes none" {
    echo '1000:x:0:0::/:/bin/sh' >"$ROOTFS/etc/passwd"
    config '.process.user = {uid: 1000, gid: 2000, additionalGids: [5, 2147483647]}'
    workload grep -E '^(Uid|Gid|Groups):' /proc/self/status
    SBX_WRAPPER=(setpriv --groups 77)
    run -0 sbx_run
    assert_lines $'Uid:\t1000\t1000\t1000\t1000' $'Gid:\t2000\t2000\t2000\t2000' \
        $'Groups:\t5 2147483647 '
    config '.process.user = {uid: 1000, gid: 2000}'
    run -0 sbx_run
    assert_matches "${lines[2]}" $'^Groups:\t *$'
}

# bats test_tags=root,smoke
@test "a user who isn't root can open /dev/stderr, and the host's /dev/null keeps its owner" {
    mknod -m 666 null c 1 3
    config '.process.user = {uid: 1000, gid: 1000}'
    workload_sh 'echo out >/dev/stdout; echo err >/dev/stderr'
    run -0 sbx_run <null
    assert_contains "$output" out err
    map_ids
    run -0 sbx_run <null
    assert_contains "$output" out err
    assert_equal "$(stat -c %u:%g null)" 0:0
}

# bats test_tags=root,smoke
@test "all five capability sets are set exactly" {
    config '.process.user.uid = 1000 | .process.capabilities = {
        bounding: ["CAP_CHOWN", "CAP_KILL", "CAP_SETGID", "CAP_SETUID"],
        permitted: ["CAP_CHOWN", "CAP_KILL", "CAP_SETGID"], effective: ["CAP_CHOWN"],
        inheritable: ["CAP_KILL", "CAP_SETGID"], ambient: ["CAP_KILL"]}'
    workload sed -n 's/^Cap\(...\):.0*/\1=/p' /proc/self/status
    run -0 sbx_run
    assert_lines Inh=60 Prm=20 Eff=20 Bnd=e1 Amb=20
}

# bats test_tags=own
@test "without capabilities in the config, root has none" {
    workload sed -n 's/^Cap\(...\):.0*/\1=/p' /proc/self/status
    for edit in '.process.capabilities = {}' 'del(.process.capabilities)'; do
        config "$edit"
        run -0 sbx_run
        assert_lines Inh= Prm= Eff= Bnd= Amb=
    done
}

# bats test_tags=off
@test "an unknown capability gets a warning, not an error" {
    add_capabilities CAP_FROM_THE_FUTURE
    run -0 sbx_run
    assert_contains "$output" CAP_FROM_THE_FUTURE
}

# bats test_tags=off
@test "noNewPrivileges is set only when asked for" {
    workload grep NoNewPrivs /proc/self/status
    run -0 sbx_run
    assert_lines $'NoNewPrivs:\t0'
    config '.process.noNewPrivileges = true'
    run -0 sbx_run
    assert_lines $'NoNewPrivs:\t1'
}

@test "every rlimit is applied" {
    # Debian 12's sudo sets this hard limit to 0, and a root without CAP_SYS_RESOURCE cannot raise it.
    local core=1000
    [[ $(ulimit -Hc) != 0 ]] || core=0
    config '.process.rlimits = ({AS: 8e9, CORE: '"$core"', CPU: 2e3, DATA: 4e9, FSIZE: 5e6, LOCKS: 60,
        MEMLOCK: 7e3, MSGQUEUE: 8e3, NICE: 0, NOFILE: 100, NPROC: 2e3, RSS: 12e6, RTPRIO: 0,
        RTTIME: 14e3, SIGPENDING: 150, STACK: 4e6} |
        to_entries | map({type: "RLIMIT_\(.key)", soft: (.value / 2), hard: (.value | floor)}))'
    workload sed -E '1d; s/^.{26}([0-9]+) +([0-9]+).*/\1:\2/' /proc/self/limits
    run -0 sbx_run
    assert_lines 1000:2000 2500000:5000000 2000000000:4000000000 2000000:4000000 "$((core / 2)):$core" \
        6000000:12000000 1000:2000 50:100 3500:7000 4000000000:8000000000 30:60 75:150 \
        4000:8000 0:0 0:0 7000:14000
}

# bats test_tags=own
@test "rlimits bind neither the hooks nor the runtime's own work" {
    config '.process.rlimits = [{type: "RLIMIT_NOFILE", soft: 3, hard: 3},
                                {type: "RLIMIT_FSIZE", soft: 0, hard: 0}] |
        .hooks.createRuntime = [{path: "/bin/sh", args: ["sh", "-c", "ulimit -n >/run/test/limit"]}] |
        .hooks.createContainer = .hooks.createRuntime'
    workload payload fds
    run -0 sbx_run
    assert_lines '0 1 2'
    (($(<limit) > 3))
}

@test "oomScoreAdj, scheduler, ioPriority, personality and memoryPolicy are applied" {
    config '.process += {oomScoreAdj: 567, ioPriority: {class: "IOPRIO_CLASS_BE", priority: 6},
                         scheduler: {policy: "SCHED_BATCH", nice: 7}} |
        .linux += {personality: {domain: "LINUX32"},
                   memoryPolicy: {mode: "MPOL_BIND", nodes: "0", flags: ["MPOL_F_STATIC_NODES"]}}'
    workload_sh 'cat /proc/self/oom_score_adj; payload scheduler; ionice; uname -m; payload mempolicy'
    run -0 sbx_run
    assert_lines 567 'policy=3 nice=7 flags=0' 'best-effort: prio 6' "$(linux32 uname -m)" \
        'mode=0x8002 nodes=0x1'
}

@test "scheduler flags are applied" {
    config '.process.scheduler = {policy: "SCHED_IDLE", flags: ["SCHED_FLAG_RESET_ON_FORK"]}'
    workload payload scheduler
    run -0 sbx_run
    assert_matches "$output" '^policy=5 nice=[0-9]+ flags=1$'
}

@test "without oomScoreAdj, the caller's is kept" {
    SBX_WRAPPER=(choom -n 321 --)
    workload cat /proc/self/oom_score_adj
    run -0 sbx_run
    assert_lines 321
}

# bats test_tags=own
@test "an AppArmor profile that cannot be applied is an error, but for level off without AppArmor" {
    config '.process.apparmorProfile = "agentsbx-no-such-profile"'
    workload echo ran
    PROFILE=standard run ! sbx_run
    assert_error apparmorProfile
    PROFILE=off run sbx_run
    if grep -qs Y /sys/module/apparmor/parameters/enabled; then
        assert_error 'is not loaded'
    else
        assert_matches "$status $output" '^0 .*warning.*agentsbx-no-such-profile.* not applied.*ran$'
    fi
}

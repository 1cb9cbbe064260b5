#!/usr/bin/env bats
# linux.seccomp. getpgid and getsid are the calls under test, since nothing else makes them.

load helpers

# rules JQ-OBJECT...: a profile that allows all else.
rules() {
    local IFS=,
    config ".linux.seccomp = {defaultAction: \"SCMP_ACT_ALLOW\", syscalls: [$*]}"
}

# What a static program and the runtime's last steps need, and no newer call than futex_waitv.
allow_list() {
    json_array arch_prctl brk close close_range epoll_ctl epoll_pwait execve exit exit_group fcntl \
        fstat fstatfs futex futex_waitv getdents64 getpid getppid getrandom gettid ioctl mmap \
        mprotect munmap nanosleep newfstatat openat openat2 prctl prlimit64 read readlink \
        readlinkat rseq rt_sigaction rt_sigprocmask rt_sigreturn sched_yield set_robust_list \
        set_tid_address statx tgkill uname write
    config ".process.noNewPrivileges = true | .linux.seccomp = {defaultAction: \"SCMP_ACT_ERRNO\",
        syscalls: [{action: \"SCMP_ACT_ALLOW\", names: $REPLY}]}"
}

# bats test_tags=smoke
@test "errno, trace, log and allow do what they say, with or without noNewPrivileges" {
    rules '{names: ["getpgid", "no_such_call"], action: "SCMP_ACT_ERRNO"}' \
        '{names: ["getsid"], action: "SCMP_ACT_ERRNO", errnoRet: 28}' \
        '{names: ["sched_getscheduler"], action: "SCMP_ACT_TRACE"}' \
        '{names: ["getpriority"], action: "SCMP_ACT_LOG"}' \
        '{names: ["getpgrp"], action: "SCMP_ACT_ALLOW"}'
    workload payload call getpgid getsid sched_getscheduler getpriority getppid
    for privileges in false true; do
        config ".process.noNewPrivileges = $privileges"
        run -0 sbx_run
        assert_lines 'getpgid EPERM' 'getsid ENOSPC' 'sched_getscheduler ENOSYS' \
            'getpriority ok' 'getppid ok'
    done
}

@test "the kill actions and trap end the process with SIGSYS" {
    rules '{names: ["getpgid"], action: "SCMP_ACT_KILL"}' \
        '{names: ["getsid"], action: "SCMP_ACT_KILL_THREAD"}' \
        '{names: ["getpriority"], action: "SCMP_ACT_KILL_PROCESS"}' \
        '{names: ["sched_getscheduler"], action: "SCMP_ACT_TRAP"}'
    workload sh -c 'ulimit -c 0; for call in getpgid getsid getpriority sched_getscheduler; do
        payload call $call; echo $?; done 2>/dev/null'
    run -0 sbx_run
    assert_lines 159 159 159 159
}

@test "each operator compares as it should" {
    # None of these calls reads its sixth argument.
    config '.linux.seccomp = {defaultAction: "SCMP_ACT_ALLOW", syscalls: [
        ["getpgid", "EQ"], ["getsid", "NE"], ["getpriority", "LT"], ["sched_getscheduler", "LE"],
        ["sched_get_priority_max", "GT"], ["sched_get_priority_min", "GE"] |
        {names: [.[0]], action: "SCMP_ACT_ERRNO", args: [{index: 5, value: 10, op: "SCMP_CMP_\(.[1])"}]}]}'
    workload_sh 'for call in getpgid getsid getpriority sched_getscheduler sched_get_priority_max \
        sched_get_priority_min; do for value in 9 10 11; do echo $call,0,0,0,0,0,$value; done; done |
        xargs payload call | cut -d" " -f2 | xargs -n 3'
    run -0 sbx_run
    assert_lines 'ok EPERM ok' 'EPERM ok EPERM' 'EPERM ok ok' 'EPERM EPERM ok' 'ok ok EPERM' \
        'ok EPERM EPERM'
}

@test "conditions on different arguments must all hold, and those on one are alternatives" {
    rules '{names: ["getpgid"], action: "SCMP_ACT_ERRNO", args: [
            {index: 1, value: 240, valueTwo: 48, op: "SCMP_CMP_MASKED_EQ"},
            {index: 2, value: 4294967296, op: "SCMP_CMP_EQ"}]}' \
        '{names: ["getsid"], action: "SCMP_ACT_ERRNO", args: [
            {index: 1, value: 1, op: "SCMP_CMP_EQ"}, {index: 1, value: 2, op: "SCMP_CMP_EQ"}]}'
    workload payload call getpgid,0,{0x35,0x45},0x100000000 getpgid,0,0x35,0 getsid,0,{1,2,3}
    run -0 sbx_run
    assert_lines 'getpgid '{EPERM,ok,ok} 'getsid '{EPERM,EPERM,ok}
}

# bats test_tags=smoke
@test "a call newer than the profile gets ENOSYS, and an older one the default" {
    allow_list
    # 452 is fchmodat2, which came after futex_waitv.
    workload payload call getpgid 452,-1 1000
    run -0 sbx_run
    assert_lines 'getpgid EPERM' '452 ENOSYS' '1000 ENOSYS'
    config '.linux.seccomp.defaultErrnoRet = 28'
    run -0 sbx_run
    assert_lines 'getpgid ENOSPC' '452 ENOSYS' '1000 ENOSYS'
}

@test "profiles that differ only in errnoRet are not taken for each other" {
    workload payload call getpgid
    for error in 28:ENOSPC 13:EACCES 28:ENOSPC; do
        rules "{names: [\"getpgid\"], action: \"SCMP_ACT_ERRNO\", errnoRet: ${error%:*}}"
        run -0 sbx_run
        assert_lines "getpgid ${error#*:}"
    done
}

@test "every flag and little-endian architecture of the spec is taken" {
    rules '{names: ["getpgid"], action: "SCMP_ACT_ERRNO"}'
    config '.linux.seccomp += {flags: ["SECCOMP_FILTER_FLAG_" + ("TSYNC", "LOG", "SPEC_ALLOW")],
        architectures: ["SCMP_ARCH_" + ("X86", "X86_64", "X32", "ARM", "AARCH64", "MIPSEL",
                                        "MIPSEL64", "MIPSEL64N32", "PPC64LE", "RISCV64")]}'
    workload payload call getpgid
    run -0 sbx_run
    assert_lines 'getpgid EPERM'
}

@test "with noNewPrivileges, a profile need not allow the runtime's set-up calls" {
    rules '{names: ["capset", "setgroups", "setresuid", "setuid", "chdir", "mount", "prctl"],
            action: "SCMP_ACT_KILL_PROCESS"}'
    config '.process.noNewPrivileges = true'
    workload payload call getpgid
    run -0 sbx_run
    assert_lines 'getpgid ok'
}

# bats test_tags=smoke
@test "notify hands the listener a descriptor and the state, for create and for exec" {
    background seccomp-agent "$WORK/agent" 28 >states
    await file agent
    rules '{names: ["getpgid"], action: "SCMP_ACT_NOTIFY"}'
    config ".linux.seccomp += {listenerPath: \"$WORK/agent\", listenerMetadata: \"a \\\"note\\\"\"}"
    workload_sh 'payload call getpgid; exec payload idle'
    for privileges in false true; do
        config ".process.noNewPrivileges = $privileges"
        sbx_start
        await text "$OUT" ready
        assert_contains "$(<"$OUT")" 'getpgid ENOSPC'
        run -0 sbx exec "$ID" payload call getpgid
        assert_lines 'getpgid ENOSPC'
        sbx delete --force "$ID"
    done
    assert_json "$(jq -s . states)" "length == 4 and all(.fds == [\"seccompFd\"] and .pid > 0 and
        .metadata == \"a \\\"note\\\"\" and .state.id == \"$ID\" and .state.bundle == \"$BUNDLE\")"
}

# bats test_tags=own
@test "notify takes the flag that makes its wait killable" {
    background seccomp-agent "$WORK/agent" 28 >states
    await file agent
    rules '{names: ["getpgid"], action: "SCMP_ACT_NOTIFY"}'
    config ".linux.seccomp += {listenerPath: \"$WORK/agent\",
        flags: [\"SECCOMP_FILTER_FLAG_\" + (\"WAIT_KILLABLE_RECV\", \"TSYNC\")]}"
    workload payload call getpgid
    run -0 sbx_run
    assert_lines 'getpgid ENOSPC'
}

@test "notify without a listener is refused" {
    rules '{names: ["getpgid"], action: "SCMP_ACT_NOTIFY"}'
    assert_refused listenerPath
    config ".linux.seccomp.listenerPath = \"$WORK/nobody\""
    assert_refused "$WORK/nobody"
}

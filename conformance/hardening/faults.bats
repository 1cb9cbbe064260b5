# A failure or a kill at each system call of each command. faults.py has the rules.
# `make check` takes a sample of the calls, and `make check-faults` takes them all.
# bats file_tags=own,root,v1,cgroupfs

load ../lib/harness
PROFILE=standard
export FAULT_STRIDE=${FAULT_STRIDE:-13}

setup() {
    harness_setup
    deadline $((TEST_SECONDS * 20))
    mkdir -m 777 seen
    # All that confines a process, as the process itself finds it.
    cat >"$ROOTFS/report" <<'END'
cd /sys/fs/cgroup
exec >/seen/report
readlink /proc/self/ns/net
ls /proc/self/fd
cat /proc/self/status /proc/self/limits /proc/self/cgroup /proc/self/mountinfo /proc/net/dev \
    /proc/sys/kernel/hostname pids/pids.max memory/memory.limit_in_bytes \
    memory/memory.memsw.limit_in_bytes cpu/cpu.cfs_quota_us devices/devices.list
echo end
END
    add_mount cgroup cgroup /sys/fs/cgroup ro
    add_mount bind "$WORK/seen" /seen bind nosuid
    config '.root.readonly = true | .process.user = {uid: 1000, gid: 1000}
        | .linux.maskedPaths = ["/proc/keys", "/sys/firmware"] | .linux.readonlyPaths = ["/proc/sys"]
        | .linux.seccomp = {defaultAction: "SCMP_ACT_ALLOW",
                            syscalls: [{names: ["swapon"], action: "SCMP_ACT_ERRNO"}]}'
    workload sh /report
}

sweep() {
    local mode
    sbx_command
    for mode in fail kill; do
        /usr/bin/python3 -B "$BATS_TEST_DIRNAME/faults.py" "$1" "$mode" "$BUNDLE" "${SBX[@]}" 3>&- 4>&-
    done
}

@test "create survives a fault at any call, in any of its processes" {
    sweep create
}

@test "start survives a fault at any call" {
    sweep start
}

@test "exec survives a fault at any call, in any of its processes" {
    workload payload idle
    sweep exec
}

@test "exec survives a fault at every call of the process that forks into the container" {
    workload payload idle
    FAULT_IN='0\.2' FAULT_STRIDE=1 sweep exec
}

@test "delete survives a fault at any call" {
    workload payload idle
    sweep delete
}

@test "a sandbox survives a fault at any call of its gateway, or of its supervisor while it runs" {
    SBX_FLAGS=(--set allow=example.org --set ingress=8080)
    # The supervisor is the first process after the thread that makes network namespaces.
    FAULT_IN='0\.2(\..*)?' sweep run
}
